import cv2
import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from transpose_ros.networks.fusion.pnp import Matches, Pose, cost, inverse, solve
from transpose_ros.training.fusion.monte_carlo import monte_carlo_loss


def problem(count=8, points=40, noise=0.0, weight=1.0, seed=0):
    """Matches, the true poses, and starts that are about 25 degrees and a fifth of the range off."""
    rng = np.random.default_rng(seed)
    rotations, positions = Rotation.random(count, random_state=seed), rng.normal((0, 0, 6), 0.6, (count, 3))
    body = rng.uniform(-0.5, 0.5, (count, points, 3))
    placed = body @ rotations.as_matrix().swapaxes(1, 2) + positions[:, None]
    pixels = placed[..., :2] / placed[..., 2:] + rng.normal(0, 1, (count, points, 2)) * noise
    turned = Rotation.from_rotvec(rng.normal(0, 0.25, (count, 3))) * rotations
    return (
        Matches(torch.tensor(body), torch.tensor(pixels), torch.full(pixels.shape, weight, dtype=torch.float64)),
        Pose(torch.tensor(rotations.as_matrix()), torch.tensor(positions)),
        Pose(torch.tensor(turned.as_matrix()), torch.tensor(positions * rng.uniform(0.8, 1.2, (count, 1)))),
    )


def misses(pose, truth):
    return np.hstack(
        [pose.position - truth.position, Rotation.from_matrix(pose.rotation @ truth.rotation.mT).as_rotvec()]
    )


def test_inverse():
    roots = torch.randn(5, 6, 6, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    torch.testing.assert_close(inverse(roots @ roots.mT), torch.linalg.inv(roots @ roots.mT))


@pytest.mark.parametrize(("dtype", "error"), [(torch.float64, 1e-8), (torch.float32, 1e-4)])
def test_known_poses_are_found(dtype, error):
    matches, truth, start = problem(50)
    pose, _ = solve(Matches(*(each.to(dtype) for each in matches)), Pose(*(each.to(dtype) for each in start)), 10)
    assert np.abs(misses(Pose(*(each.double() for each in pose)), truth)).max() < error


def test_agrees_with_opencv_on_noisy_matches():
    matches, _, start = problem(noise=5e-4)
    pose, _ = solve(matches, start, 10)
    for points, pixels, rotation, position in zip(*matches[:2], *pose, strict=True):
        _, turn, shift = cv2.solvePnP(points.numpy(), pixels.numpy(), np.eye(3), None)
        assert rotation.numpy() == pytest.approx(cv2.Rodrigues(turn)[0], abs=1e-5)
        assert position.numpy() == pytest.approx(shift[:, 0], abs=1e-4)


@pytest.mark.parametrize(("weight", "error"), [(0, 1e-6), (1, 0.1)])
def test_wrong_matches_count_for_nothing_without_weight_and_little_with_it(weight, error):
    matches, truth, start = problem()
    matches.pixels[:, :3] += 0.3
    matches.weights[:, :3] = weight
    assert np.median(np.abs(misses(solve(matches, start, 15)[0], truth)), axis=0).max() < error


def test_the_covariance_is_that_of_the_errors_in_the_cameras_axes():
    matches, truth, start = problem(600, noise=5e-4, weight=2e3)
    pose, covariances = solve(matches, start, 10)
    whitened = np.linalg.solve(np.linalg.cholesky(covariances), misses(pose, truth)[..., None])[..., 0]
    assert np.cov(whitened.T) == pytest.approx(np.eye(6), abs=0.17)


def test_gradients_through_the_solver_match_finite_differences():
    matches, _, start = problem(2, 8, noise=5e-3)

    def solved(points, weights):
        pose, covariance = solve(Matches(points, matches.pixels, weights), start, 3)
        return *pose, covariance / 1e3

    assert torch.autograd.gradcheck(
        solved, (matches.points.requires_grad_(), matches.weights.requires_grad_()), atol=1e-4
    )


def laplace(matches, truth, start):
    """Minus the log density of the truth if the poses are Gaussian, as they are under little noise."""
    pose, covariance = solve(matches, start, 10)
    true_cost, least = cost(matches, Pose(*(torch.stack(pair, 1) for pair in zip(truth, pose, strict=True)))).T
    return true_cost - least + torch.logdet(2 * torch.pi * covariance) / 2


def test_the_monte_carlo_loss_and_its_gradients_are_the_gaussians_where_poses_are_gaussian():
    matches, truth, start = problem(noise=3e-4, weight=3e3)
    scale, shift = (torch.zeros(8, 1, 1, dtype=torch.float64, requires_grad=True) for _ in range(2))
    matches = Matches(matches.points + shift * 1e-3, matches.pixels, matches.weights * scale.exp())
    torch.manual_seed(0)
    losses = monte_carlo_loss(matches, truth, *solve(matches, start, 10), 8192), laplace(matches, truth, start)
    torch.testing.assert_close(*losses, atol=0.15, rtol=0)
    ours, exact = (torch.cat(torch.autograd.grad(each.sum(), (scale, shift), retain_graph=True)) for each in losses)
    torch.testing.assert_close(ours, exact, atol=0.4, rtol=0.05)


def test_ever_larger_weights_on_wrong_matches_never_lower_the_loss():
    torch.manual_seed(0)
    matches, truth, start = problem(noise=0.05)
    astray = Pose(start.rotation, 2 * start.position), 1e-6 * torch.eye(6, dtype=torch.float64).expand(8, 6, 6)
    losses = [
        monte_carlo_loss(matches._replace(weights=matches.weights * scale), truth, *astray, 128) for scale in (1e2, 1e5)
    ]
    assert losses[1].isfinite().all() and (losses[1] > losses[0] - 1).all()


def test_the_monte_carlo_loss_is_least_when_the_weights_match_the_noise():
    torch.manual_seed(0)
    losses = []
    for weight in (1e3, 3e3, 9e3):
        matches, truth, start = problem(40, noise=1 / 3e3, weight=weight)
        losses.append(monte_carlo_loss(matches, truth, *solve(matches, start, 10), 128).mean())
    assert losses[0] > losses[1] < losses[2]
