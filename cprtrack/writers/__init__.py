"""The writer stage: the result's CSV and events, and video with the poses drawn on."""
