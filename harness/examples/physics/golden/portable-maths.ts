// Replaces the trigonometry of both libraries by arithmetic, which every engine does alike. It must be
// imported before them, since planck keeps the functions that it finds as it loads.

/** 1 - x²/(n(n+1)) + x⁴/(n(n+1)(n+2)(n+3)) - ..., for angles up to pi. */
function series(x: number, first: number): number {
  let sum = 1;
  for (let n = first + 28; n >= first; n -= 2) sum = 1 - (sum * x * x) / (n * (n + 1));
  return sum;
}

const reduced = (angle: number) => angle - 2 * Math.PI * Math.round(angle / (2 * Math.PI));

function atan(x: number): number {
  // Halving the angle makes the series short.
  if (Math.abs(x) > 0.1) return 2 * atan(x / (1 + Math.sqrt(1 + x * x)));
  let sum = 0;
  for (let n = 17; n >= 1; n -= 2) sum = 1 / n - sum * x * x;
  return sum * x;
}

Math.sin = (angle) => reduced(angle) * series(reduced(angle), 2);
Math.cos = (angle) => series(reduced(angle), 1);
Math.atan2 = (y, x) => {
  if (Math.abs(y) > Math.abs(x)) return (Math.sign(y) * Math.PI) / 2 - atan(x / y);
  return (x === 0 ? 0 : atan(y / x)) + (x >= 0 ? 0 : y < 0 ? -Math.PI : Math.PI);
};
