/** `60 s` or `24 h 8 min 38 s`. A duration under an hour is in seconds. */
export function formatDuration(durationMs: number): string {
  const hours = Math.floor(durationMs / 3_600_000);
  if (!hours || hours === Infinity) return `${durationMs / 1000} s`;
  const minutes = Math.floor(durationMs / 60_000) % 60;
  const seconds = (durationMs % 60_000) / 1000;
  return [`${hours} h`, minutes && `${minutes} min`, seconds && `${seconds} s`].filter(Boolean).join(' ');
}
