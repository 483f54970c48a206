export const formatNumber = (number: number): string => number.toLocaleString('en-US');

/** `1 call`, `2,000 calls`. */
export const formatCount = (number: number, noun: string): string =>
  `${formatNumber(number)} ${noun}${number === 1 ? '' : 's'}`;
