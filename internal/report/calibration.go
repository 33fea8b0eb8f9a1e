package report

import (
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/base/outdir"
	"github.com/rehearse/rehearse/internal/report/page"
	"github.com/rehearse/rehearse/internal/study/calibrate"
)

// Calibration prints what was found in a log, and how well it fits.
func Calibration(w io.Writer, c *calibrate.Calibration) {
	const spans, mostOutages = 8, 8
	fmt.Fprintln(w, calibrationFinding(c))
	writeLines(w, calibrationRemarks(c))
	standing, outages := findingLists(c)
	if more := len(outages.items) - mostOutages; more > 1 {
		rest := fmt.Sprintf("and %d more, which --out and --json list", more)
		outages.items = append(outages.items[:mostOutages], rest)
	}
	writeAll(w, standing, outages)
	writeAll(w, partsTable(c), spansTable(c, spans), sizesTable(c))
	writeAll(w, list{"The record itself", c.Diagnosis}, droppedList(c))
	writeAll(w, caveats(nil, c.Skipped, c.Notes)...)
}

// CalibrationFiles returns what `calibrate --out` writes.
func CalibrationFiles(c *calibrate.Calibration, command string) []outdir.File {
	write := func(w io.Writer) error {
		_, err := w.Write(c.Scenario)
		return err
	}
	return append([]outdir.File{{Name: ScenarioName, Write: write}}, Files(c, calibrationPage(c), command)...)
}

func calibrationPage(c *calibrate.Calibration) *page.Page {
	p := &page.Page{Subject: "Calibration", Finding: calibrationFinding(c), Remarks: calibrationRemarks(c)}
	all := c.All
	p.AddFigure("Recorded mean wait", Duration(all.Recorded.Mean), Counted(all.Jobs, "job"))
	p.AddFigure("Before", Duration(all.Before.Mean), offBy(all.Before.Mean, all.Recorded.Mean))
	p.AddFigure("Calibrated", Duration(all.After.Mean), offBy(all.After.Mean, all.Recorded.Mean))
	p.AddFigure("Unexplained", Duration(c.Unexplained), "the recorded mean less the calibrated one")
	p.Add("Waits before and after", "",
		waitsOverTime(c), wide(tableBlock(partsTable(c))), wide(tableBlock(sizesTable(c))))
	standing, outages := findingLists(c)
	p.Add("What was found", "Each is an inference from the log. Check it against what you know of the site.",
		listBlocks([]list{standing, outages, {"The record itself", c.Diagnosis}, droppedList(c)}, true)...)
	addCaveats(p, caveats(nil, c.Skipped, c.Notes))
	return p
}

func calibrationFinding(c *calibrate.Calibration) string {
	all := c.All
	if len(c.Findings) == 0 {
		return fmt.Sprintf("No hidden rule was found. The mean wait is %s in a replay and %s on record (%s).",
			Duration(all.After.Mean), Duration(all.Recorded.Mean), offBy(all.After.Mean, all.Recorded.Mean))
	}
	return fmt.Sprintf("With what was found, the mean wait is %s against %s on record (%s; it was %s).",
		Duration(all.After.Mean), Duration(all.Recorded.Mean),
		offBy(all.After.Mean, all.Recorded.Mean), offBy(all.Before.Mean, all.Recorded.Mean))
}

func calibrationRemarks(c *calibrate.Calibration) []string {
	gap := fmt.Sprintf("%s of the mean wait is still unexplained", Duration(c.Unexplained))
	if c.Unexplained < 0 {
		gap = fmt.Sprintf("The replay waits %s too long on average", Duration(-c.Unexplained))
	}
	return []string{
		gap + "; compare and plan turn that into a range.",
		fmt.Sprintf("%.0f%% of the recorded waiting had room, and %.0f%% had room and no rule found accounts for it. "+
			"The search took %s.", 100*c.RoomShare, 100*c.RoomShareLeft, Counted(c.Replays, "replay")),
	}
}

// offBy writes how far a figure is from the recorded one.
func offBy(simulated, recorded float64) string {
	if recorded == 0 {
		return "+" + Duration(simulated)
	}
	return fmt.Sprintf("%+d%%", int(math.Round(100*(simulated/recorded-1))))
}

func findingLists(c *calibrate.Calibration) (standing, outages list) {
	standing.title, outages.title = "Rules and settings, each of which also helps on the held-out jobs", "Outages"
	for _, f := range c.Findings {
		into := &standing
		if f.Dated {
			into = &outages
		}
		into.items = append(into.items, f.Says+": "+f.Evidence)
	}
	return standing, outages
}

func droppedList(c *calibrate.Calibration) list {
	return list{"Tried, and not borne out by a replay", c.Dropped}
}

func waitsHeader(first string) []string {
	return []string{first, "jobs", "recorded", "before", "error before", "calibrated", "error after"}
}

func waitsRow(name string, jobs int, recorded, before, after float64) []string {
	return []string{name, Count(jobs), Duration(recorded),
		Duration(before), offBy(before, recorded), Duration(after), offBy(after, recorded)}
}

func meansRow(name string, w calibrate.Waits) []string {
	return waitsRow(name, w.Jobs, w.Recorded.Mean, w.Before.Mean, w.After.Mean)
}

func partsTable(c *calibrate.Calibration) Table {
	t := Table{Title: "Waits", Header: waitsHeader("")}
	for i, w := range []calibrate.Waits{c.All, c.Fitted, c.HeldOut} {
		name := []string{"all", "fitted", "held out"}[i]
		t.Add(meansRow(name+": mean", w)...)
		t.Add(waitsRow(name+": p95", w.Jobs, w.Recorded.P95, w.Before.P95, w.After.P95)...)
	}
	return t
}

func sizesTable(c *calibrate.Calibration) Table {
	t := Table{Title: "Mean wait by size", Header: waitsHeader("size")}
	for _, size := range c.BySize {
		t.Add(meansRow(size.Name, size.Waits)...)
	}
	return t
}

// spansTable joins neighbouring spans into at most some rows.
func spansTable(c *calibrate.Calibration, rows int) Table {
	t := Table{Title: "Mean wait over time", Header: waitsHeader("submitted from")}
	for spans := range slices.Chunk(c.OverTime, max(1, (len(c.OverTime)+rows-1)/rows)) {
		var jobs, recorded, before, after float64
		for _, s := range spans {
			n := float64(s.Jobs)
			jobs += n
			recorded += n * s.Recorded.Mean
			before += n * s.Before.Mean
			after += n * s.After.Mean
		}
		t.Add(waitsRow(instant(spans[0].From, c.Dated), int(jobs), recorded/jobs, before/jobs, after/jobs)...)
	}
	return t
}

func waitsOverTime(c *calibrate.Calibration) page.Block {
	recorded := newSeries("Recorded", page.Shade, page.Ink)
	// These are lines with both ends of each step, since page.Steps shows its riser from the value before a gap.
	before := newSeries("Before", page.Line, page.Orange)
	after := newSeries("Calibrated", page.Line, page.Blue)
	add := func(at, r, b, a float64) {
		x := at - c.OverTime[0].From
		recorded.Add(x, r)
		before.Add(x, b)
		after.Add(x, a)
	}
	for i, s := range c.OverTime {
		add(s.From, s.Recorded.Mean, s.Before.Mean, s.After.Mean)
		end := s.To - (s.To-s.From)/100 // early enough for the page's seven digits to tell it from s.To
		add(end, s.Recorded.Mean, s.Before.Mean, s.After.Mean)
		if i+1 < len(c.OverTime) && c.OverTime[i+1].From > s.To { // no job came next
			add(s.To, math.NaN(), math.NaN(), math.NaN())
		}
	}
	note := "By when jobs were submitted, from " + instant(c.OverTime[0].From, c.Dated) + "."
	axis := page.Axis{Label: "Mean wait", Unit: page.Seconds}
	chart := timeChart("Mean wait over time", note, axis, recorded, before, after)
	return dated(utcOrigin(c.OverTime[0].From, c.Dated), chart)[0]
}
