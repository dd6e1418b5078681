"""Faces in a video, followed from frame to frame."""
