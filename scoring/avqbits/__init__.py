"""TU Ilmenau's AVQBits models of video quality, for H.264, H.265 and VP9 at up to 4K and 60 fps.

They replace O.22, the video quality of each second, and leave the rest to P.1203. They have the inputs of
ITU-T P.1204.1 to P.1204.3, but we do not claim that they conform to those.
"""
