"""Track a camera as it runs: capture, learning on the fly, recording and closed loop."""
