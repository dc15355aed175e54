// Instrumented code hands its comparisons over, so that their operands can be seen.

export function compared(operator: string, left: number, right: number): boolean {
  switch (operator) {
    case "<":
      return left < right;
    case "<=":
      return left <= right;
    case ">":
      return left > right;
    case ">=":
      return left >= right;
    case "===":
      return left === right;
    case "!==":
      return left !== right;
    default:
      // biome-ignore lint/suspicious/noDoubleEquals: it is the game's own operator.
      return (left == right) === (operator === "==");
  }
}
