# pose_node's parameters, at their defaults. Copy this file and pass it as params_file:=...
# The key /** matches the node in any namespace.
/**:
  ros__parameters:
    # A model folder. Empty: the shipped model.
    model: ""
    # auto, cpu or cuda. With cuda the node refuses to start unless the GPU works.
    device: auto
    # CPU threads for the network: auto, or a count.
    threads: auto
    # The lowest score of a reported fruit, from 0 to 1. auto: the model's own threshold.
    min_score: auto

    # true: the image is rectified, so camera_info's P applies. false: it is raw, so K and D apply.
    # auto: true if the topic's name has the word "rect", as in image_rect_color.
    rectified: auto
    # Of the image subscription: reliable, best_effort, or auto to match the publisher.
    reliability: auto

    # The camera's optical frame (z forward, x right, y down). Empty: the frame that the image names.
    frame_id: ""
    # The fruit's TF frames are <tf_prefix>/fruit_0, ... Empty: the node's namespace.
    tf_prefix: ""
