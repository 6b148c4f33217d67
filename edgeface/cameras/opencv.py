"""What files, streams and USB cameras all need of OpenCV."""

import os
import time

import cv2

MAX_PIXELS = 8192 * 4352
MOST_DAMAGED = 10  # Frames in a row
_AT_ONCE_S = 1.0

# FFmpeg and OpenCV would print their own account of a fault, with any password in the address.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
getattr(cv2.utils, "logging", cv2).setLogLevel(0)  # It moved after OpenCV 4.11, the last for numpy 1.
# Without this, OpenCV opens one stream at a time, and a frozen camera holds up all the others.
os.environ.setdefault("OPENCV_FFMPEG_IS_THREAD_SAFE", "1")
# OpenCV 4.11 would take RTSP over UDP, where each packet that Wi-Fi loses smears the picture.
os.environ.setdefault("OPENCV_FFMPEG_CAPTURE_OPTIONS", "rtsp_flags;prefer_tcp")


def grab_intact(capture: cv2.VideoCapture) -> bool:
    """Return whether there is another frame. OpenCV fails alike on a damaged frame, at the end and on a timeout."""
    until_s = time.monotonic() + _AT_ONCE_S
    return any(capture.grab() for _ in range(MOST_DAMAGED + 1) if time.monotonic() < until_s)
