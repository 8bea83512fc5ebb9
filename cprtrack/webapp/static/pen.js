// Drawing in the frame's pixels, with lines and text that keep their size on the screen.

export const colourOf = (index) => `hsl(${(119 + 137.5 * index) % 360} 95% 64%)`;
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

export class Pen {
  constructor(context, scale) {
    Object.assign(this, { context, unit: 1 / scale });
  }

  #stroke(colour, dashed) {
    const { context, unit } = this;
    context.setLineDash(dashed ? [5 * unit, 4 * unit] : []);
    for (const [strokeStyle, width] of [["#0008", 3.2], [colour, 1.6]]) {
      Object.assign(context, { strokeStyle, lineWidth: width * unit, lineJoin: "round" }).stroke();
    }
  }

  line(points, colour, { closed = false, dashed = false, filled = false } = {}) {
    const { context } = this;
    context.beginPath();
    for (const point of points) context.lineTo(...point);
    if (closed) context.closePath();
    if (filled) {
      Object.assign(context, { fillStyle: colour, globalAlpha: 0.25 }).fill();
      context.globalAlpha = 1;
    }
    this.#stroke(colour, dashed);
  }

  dot([x, y], colour, { radius = 4, hollow = false } = {}) {
    this.context.beginPath();
    this.context.arc(x, y, radius * this.unit, 0, 2 * Math.PI);
    this.#stroke(colour, false);
    if (!hollow) Object.assign(this.context, { fillStyle: colour }).fill();
  }

  text(words, [x, y], colour) {
    const { context, unit } = this;
    context.save();
    context.transform(unit, 0, 0, unit, x, y);
    context.setLineDash([]);
    Object.assign(context, { font: "600 13px system-ui", lineWidth: 3, strokeStyle: "#000c", fillStyle: colour });
    context.strokeText(words, 8, -7);
    context.fillText(words, 8, -7);
    context.restore();
  }

  // A midline from head to tail with an arrowhead, and round a straight one, its ellipse.
  body(line, width, colour, style = {}) {
    const [head, next] = line;
    const angle = Math.atan2(head[1] - next[1], head[0] - next[0]);
    const length = distance(head, next) * (line.length - 1);
    const barb = (turn) => [Math.cos, Math.sin].map((wave, i) => head[i] + 0.14 * length * wave(angle + turn));
    this.line(line, colour, style);
    this.line([barb(2.6), head, barb(-2.6)], colour);
    if (line.length === 2) {
      this.context.beginPath();
      this.context.ellipse((head[0] + next[0]) / 2, (head[1] + next[1]) / 2, length / 2, width / 2, angle, 0, 7);
      this.#stroke(colour, style.dashed);
    }
  }
}
