const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: 'short' });
const DAY_AND_TIME = new Intl.DateTimeFormat(undefined, {
  month: 'short',
  day: 'numeric',
  hour: 'numeric',
  minute: '2-digit'
});

/** A time of day, with the date unless that is today's. Unlike "5 minutes ago", it needs no timer to stay true. */
export function clock(unixTime: number): string {
  const date = new Date(1000 * unixTime);
  return (date.toDateString() === new Date().toDateString() ? TIME : DAY_AND_TIME).format(date);
}
