// A place is [x, y] in the frame's pixels, with (0, 0) at the centre of the top-left pixel.

export function distance([x1, y1], [x2, y2]) {
  return Math.hypot(x1 - x2, y1 - y2);
}

export function midpoint([x1, y1], [x2, y2]) {
  return [(x1 + x2) / 2, (y1 + y2) / 2];
}

// In radians, from +x towards +y.
export function direction([fromX, fromY], [toX, toY]) {
  return Math.atan2(toY - fromY, toX - fromX);
}

export function moveBy([x, y], length, angle) {
  return [x + length * Math.cos(angle), y + length * Math.sin(angle)];
}

export function clamp(value, lowest, highest) {
  return Math.max(lowest, Math.min(value, highest));
}
