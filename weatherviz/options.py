"""Defaults and choices that the command line, the page and the library share. Nothing here is slow to import."""

CONF = 0.25
IOU = 0.5

MIN_SIZE, MAX_SIZE, TILED_SIZE = 160, 4096, 1920

PARALLEL_IMAGES = 4
"""How many images of a folder or data set a CPU works on at once. Each needs memory of its own."""

METHODS = {
    "gradcam": "Grad-CAM",
    "gradcam++": "Grad-CAM++",
    "hirescam": "HiResCAM",
    "layercam": "LayerCAM",
    "eigencam": "EigenCAM",
}
DEPTHS = {"head": "head input", "neck": "neck", "backbone": "backbone"}
IMAGE_METHOD, IMAGE_DEPTH = "gradcam", "head"
BOX_METHOD, BOX_DEPTH = "hirescam", "head"
