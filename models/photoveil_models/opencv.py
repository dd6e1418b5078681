"""Import OpenCV from here, so that it runs on the caller's thread: the engine shares the cores out itself."""

import cv2

cv2.setNumThreads(0)

__all__ = ["cv2"]
