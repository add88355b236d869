// Exact arithmetic, so that no rounding decides on which side of a limit a price falls.

/** A `number` counts as it was written, so that 0.1 is a tenth. */
type Operand = Fraction | bigint | number;

export class Fraction {
  private readonly top: bigint;
  /** Always above zero. */
  private readonly bottom: bigint;

  private constructor(top: bigint, bottom: bigint) {
    if (!bottom) throw new RangeError("Division by zero.");
    [this.top, this.bottom] = bottom < 0n ? [-top, -bottom] : [top, bottom];
  }

  static of(value: Operand): Fraction {
    if (value instanceof Fraction) return value;
    const [digits = "", exponent = "0"] = `${value}`.split("e");
    const [whole = "", decimals = ""] = digits.split(".");
    return new Fraction(BigInt(whole + decimals), 1n).shift(Number(exponent) - decimals.length);
  }

  /** Times ten to the power of `places`. */
  shift(places: number): Fraction {
    const scale = new Fraction(10n ** BigInt(Math.abs(places)), 1n);
    return places < 0 ? this.over(scale) : this.times(scale);
  }

  times(other: Operand): Fraction {
    const { top, bottom } = Fraction.of(other);
    return new Fraction(this.top * top, this.bottom * bottom);
  }

  over(other: Operand): Fraction {
    const { top, bottom } = Fraction.of(other);
    return new Fraction(this.top * bottom, this.bottom * top);
  }

  minus(other: Operand): Fraction {
    const { top, bottom } = Fraction.of(other);
    return new Fraction(this.top * bottom - top * this.bottom, this.bottom * bottom);
  }

  abs(): Fraction {
    return this.top < 0n ? this.times(-1) : this;
  }

  above(other: Operand): boolean {
    return this.minus(other).top > 0n;
  }

  below(other: Operand): boolean {
    return this.minus(other).top < 0n;
  }

  ceil(): bigint {
    return this.top / this.bottom + (this.top % this.bottom > 0n ? 1n : 0n);
  }

  toNumber(): number {
    // Either part alone may be too large for a number. Forty digits are more than one holds.
    const places = 40 + `${this.bottom}`.length - `${this.top}`.length;
    return Number(`${this.shift(places).ceil()}e${-places}`);
  }

  /** For people: with separators of thousands and two decimals, a half rounded away from zero. */
  toString(): string {
    const { top, bottom } = this.abs();
    const hundredths = (200n * top + bottom) / (2n * bottom);
    const decimals = `${hundredths % 100n}`.padStart(2, "0");
    return `${this.top < 0n ? "-" : ""}${grouped(hundredths / 100n)}.${decimals}`;
  }
}

export const ZERO = Fraction.of(0);
export const ONE = Fraction.of(1);

export function grouped(whole: bigint | number): string {
  return whole.toLocaleString("en-US");
}
