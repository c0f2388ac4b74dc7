"""The calibration files of KITTI's three benchmarks."""

WORDS = ["P2:", "R0_rect:", "R_rect ", "Tr_velo_to_cam:", "Tr_velo_cam ", "Tr:", "\r\n", "\ufeff"]
WORDS += ["nan", "inf", "e308", "e-308", "e38", "e150", "0x1p3"]
MAX_BYTES = 1024

PROJECTION = "700 0 610 45 0 700 175 0.2 0 0 1 3e-3"
RECTIFICATION = "1 0.01 0 -0.01 1 0 0 0 1"
PLACEMENT = "0 -1 0 -0.02 0 0 -1 -0.07 1 0 0 -0.3"


def seeds():
    yield f"P0: 1\nP2: {PROJECTION}\nR0_rect: {RECTIFICATION}\nTr_velo_to_cam: {PLACEMENT}\n\n"
    yield f"P2: {PROJECTION}\nR_rect {RECTIFICATION}\nTr_velo_cam {PLACEMENT}\n"
    yield f"# Odometry\nP2: {PROJECTION}\nTr: {PLACEMENT}"
