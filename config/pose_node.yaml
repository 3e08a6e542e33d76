# pose_node's parameters, at their defaults. Copy this file and pass it as params_file:=...
# The key /** matches the node in any namespace.
/**:
  ros__parameters:
    # A model folder. Empty: the shipped model.
    model: ""
    # auto, cpu, cuda or tensorrt. With the last two, the node refuses to start unless the GPU works.
    device: auto
    # CPU threads for the network: auto, or a count.
    threads: auto
    # How many fruit of each image get FusionNet's second look. 0: none.
    crops: 4
    # The lowest score of a reported fruit, from 0 to 1. auto: the model's own threshold.
    min_score: auto

    # true: the image is rectified, so camera_info's P applies. false: it is raw, so K and D apply.
    # auto: true if the topic's name has the word "rect", as in image_rect_color.
    rectified: auto
    # Which frame a stereo pair's rectified image names: its camera's (camera), its own rectified one (rectified),
    # or the left camera's rectified one (left). auto: camera, with a warning for the right camera.
    stereo_frame: auto
    # true: the image is a CompressedImage. auto: true if the topic's name ends in /compressed.
    compressed: auto
    # Of the image subscription: reliable, best_effort, or auto to match the publisher.
    reliability: auto

    # The camera's optical frame (z forward, x right, y down). Empty: the frame that the image names.
    frame_id: ""
    # The fruit's TF frames are <tf_prefix>/fruit_0, ... Empty: the node's namespace.
    tf_prefix: ""

    # A frame in which trees stand still: base_link for a parked arm, odom for one that drives.
    # Results are then in that frame, and the arm's motion sharpens them. Empty: the image's frame.
    fixed_frame: ""
    # Seconds that an image waits for its TF, and for its depth image.
    max_wait: 0.2
    # Seconds that fruit stay ready once images stop. Keep it above the time between images.
    ready_timeout: 0.3

    # Depth images that are aligned to the image, raw or compressedDepth. Empty: none.
    depth_topic: ""
    # The most seconds between the stamps of an image and its depth image.
    depth_slop: 0.02
    # An image file that is white where the gripper is. Empty: none.
    gripper_mask: ""

    # A ready fruit's 95% bound is under this many metres,
    tolerance: 0.015
    # at least this share of it is visible,
    min_visible: 0.5
    # and it lies in this box in the results' frame: [xmin, ymin, zmin, xmax, ymax, zmax]. Empty: anywhere.
    # Write each with a decimal point, since ROS refuses a list that mixes 0 and 0.5.
    workspace: ""

    # How far the camera's mounting and its focal length (as a share) may be off, and how far fruit sway, in metres.
    hand_eye_degrees: 0.5
    hand_eye_metres: 0.003
    focal_error: 0.01
    sway: 0.005
    # The crop's mean diameter in metres. auto: learnt from the fruit that have been measured.
    diameters.apple: auto
    diameters.avocado: auto
    diameters.banana: auto
    diameters.orange: auto
    diameters.lemon: auto

    # Report only these classes, such as [apple, lemon]. Empty: all.
    classes: ""
    # Only fruit between these diameters, in metres, turn ready. Empty: no limit.
    min_diameter: ""
    max_diameter: ""
    # Report only fruit whose skin has at least this share of these colours, such as [red, orange]. Empty: all.
    # The colours are red, orange, yellow, green, purple and dark.
    colours: ""
    min_colour_share: 0.5
