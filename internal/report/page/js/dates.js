// Writes X as a date; calendar.go describes a calendar. A "wall" time is what the zone's
// clocks show, as seconds since 1970, so a Date's UTC methods give its fields.

const DATE_LINE = 16; // the height of a tick's second line
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
const MONTH = 30 * DAY, WEEK = 7 * DAY, FIRST_MONDAY = 4 * DAY;
const DATE_STEPS = [
  1, 2, 5, 10, 30, ...[1, 2, 5, 10, 15, 30].map(m => m * MINUTE), ...[1, 2, 3, 6, 12].map(h => h * HOUR),
  ...[1, 2, 7, 14].map(d => d * DAY), ...[1, 2, 3, 6, 12, 24, 60, 120, 600, 1200, 6000].map(m => m * MONTH),
];

const aheadAt = ({ shifts }, x) => (shifts.findLast(shift => shift.from <= x) ?? shifts[0]).ahead;
const wallOf = (calendar, x) => calendar.start + x + aheadAt(calendar, x);
const dateOf = wall => new Date(Math.round(wall * 1000));

// As in 2025-03-01 10:00:00, which spreadsheets read too.
const writeDate = (calendar, x) => dateOf(wallOf(calendar, x)).toISOString().slice(0, 19).replace("T", " ");

// Returns the round wall times from one to another. Weeks begin on Mondays.
function roundWalls(from, to, step) {
  const walls = [];
  if (step < MONTH) {
    const origin = step % WEEK === 0 ? FIRST_MONDAY : 0;
    for (let n = Math.ceil((from - origin) / step); origin + n * step <= to; n++) walls.push(origin + n * step);
    return walls;
  }
  const year = dateOf(from).getUTCFullYear(), months = step / MONTH;
  const startOf = month => Date.UTC(year, month) / 1000;
  for (let month = -(12 * year % months); startOf(month) <= to; month += months) walls.push(startOf(month));
  return walls.filter(wall => wall >= from);
}

function dateTicks(calendar, min, max, step) {
  const spans = calendar.shifts.map(({ from, ahead }, i) => ({
    from: i === 0 ? min : Math.max(min, from), to: Math.min(max, (calendar.shifts[i + 1]?.from ?? Infinity) - 1e-3),
    offset: calendar.start + ahead,
  }));
  return spans.flatMap(({ from, to, offset }) =>
    from > to ? [] : roundWalls(from + offset, to + offset, step).map(wall => wall - offset));
}

// Returns a tick's own text, and that of the day or year that it is in.
function dateTexts(wall, step) {
  const date = dateOf(wall), year = String(date.getUTCFullYear()), month = MONTHS[date.getUTCMonth()];
  const day = `${date.getUTCDate()} ${month}`;
  if (step >= 12 * MONTH) return [year, ""];
  if (step >= DAY) return [step >= MONTH ? month : day, year];
  return [date.toISOString().slice(11, step < MINUTE ? 19 : 16), `${day} ${year}`];
}

function dateAxis(axis, calendar, narrow) {
  return {
    ...axisOptions(axis, false, narrow), label: `Date and time (${calendar.zone})`,
    size: 26 + DATE_LINE, lineGap: DATE_LINE / 12, space: 60, incrs: DATE_STEPS,
    splits: (_, _axis, min, max, step) => dateTicks(calendar, min, max, step),
    values: (_, ticks, _axis, _space, step) => ticks.map(x => dateTexts(wallOf(calendar, x), step))
      .map(([own, within], i, all) => (within === all[i - 1]?.[1] ? own : own + "\n" + within)),
  };
}
