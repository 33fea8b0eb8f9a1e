package cli

import (
	"bytes"
	"encoding/csv"
	"encoding/xml"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/report"
)

// block is an expression for the block whose title begins with some text.
func block(title string) string {
	return fmt.Sprintf(`[...document.querySelectorAll("h3")].find(h => h.textContent.startsWith(%q)).parentNode`, title)
}

type rectangle struct{ X, Y, Width, Height float64 }

// reach scrolls to the element that an expression gives, and returns where it then is.
func (b *browser) reach(t *testing.T, element string) rectangle {
	t.Helper()
	return ask[rectangle](t, b, `{
		const element = `+element+`;
		element.scrollIntoView({block: "center", inline: "nearest"});
		return element.getBoundingClientRect().toJSON();
	}`)
}

func (b *browser) click(t *testing.T, element string) {
	t.Helper()
	box := b.reach(t, element)
	b.do(t, chromedp.MouseClickXY(box.X+box.Width/2, box.Y+box.Height/2))
}

// save clicks a block's button for a kind of file, and returns the file that the browser wrote.
func (b *browser) save(t *testing.T, title, extension string) []byte {
	t.Helper()
	dir := t.TempDir()
	allow := cdpbrowser.SetDownloadBehaviorParams{
		Behavior: cdpbrowser.SetDownloadBehaviorBehaviorAllow, DownloadPath: dir,
	}
	if _, err := chromedp.CallBrowser(b.ctx, cdpbrowser.SetDownloadBehavior, allow); err != nil {
		t.Fatal(err)
	}
	b.click(t, block(title)+`.querySelector("[data-save=`+extension+`]")`)
	for ; b.ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if entries, _ := os.ReadDir(dir); len(entries) == 1 && filepath.Ext(entries[0].Name()) == "."+extension {
			if data := contentOf(t, dir, entries[0].Name()); len(data) > 0 {
				return data
			}
		}
	}
	t.Fatalf("%s was not saved: %q", title, b.takeTroubles())
	return nil
}

// sheet is the rows of a saved CSV file, each by its headings.
type sheet []map[string]string

func (b *browser) saveCSV(t *testing.T, title string) (rows sheet) {
	t.Helper()
	all, err := csv.NewReader(bytes.NewReader(bytes.TrimPrefix(b.save(t, title, "csv"), []byte("\ufeff")))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, cells := range all[1:] {
		row := map[string]string{}
		for i, heading := range all[0] {
			row[heading] = cells[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func numberIn(t *testing.T, row map[string]string, heading string) float64 {
	t.Helper()
	x, err := strconv.ParseFloat(row[heading], 64)
	if err != nil {
		t.Fatalf("%q is no number in %q", heading, row)
	}
	return x
}

// cellsOf returns the texts of a table's visible rows.
func (b *browser) cellsOf(t *testing.T, title string) [][]string {
	return ask[[][]string](t, b, `[...`+block(title)+`.querySelectorAll("tbody tr:not([hidden])")]
		.map(row => [...row.cells].map(cell => cell.innerText))`)
}

// checkSavesAll makes every file that the open page offers, without writing any.
func checkSavesAll(t *testing.T, b *browser) {
	problems := ask[[]string](t, b, `(async () => {
		const problems = [];
		HTMLAnchorElement.prototype.click = () => {};
		for (const block of document.querySelectorAll(".block:has(.chart, .bars, table)")) {
			const title = block.querySelector("h3")?.textContent ?? "";
			for (const kind of block.querySelector("table") ? ["csv"] : ["svg", "csv"]) {
				const made = new Promise(done => URL.createObjectURL = blob => (done(blob.text()), ""));
				await block.querySelector("[data-save=" + kind + "]").onclick();
				const text = await made, svg = kind === "svg" && new DOMParser().parseFromString(text, "image/svg+xml");
				const sound = svg ? svg.querySelector("svg > title")?.textContent === title
					: !/(^|,)-?[\d.]+ (s|min|h|d)(,|$)/m.test(text) && text.trim().includes("\n");
				if (!sound || /NaN|undefined|var\(/.test(text)) problems.push(title + ": " + text.slice(0, 300));
			}
		}
		return problems;
	})()`)
	for _, problem := range problems {
		t.Errorf("this is not fit to save: %s", problem)
	}
}

// testFigures compares what the run's page shows, and what it saves, with the JSON.
func testFigures(t *testing.T, b *browser, dir string) {
	b.open(t, dir, 1200, "light")
	res := decoded[result.Result](t, contentOf(t, dir, report.SummaryName))
	headlines := ask[[]string](t, b, `[...document.querySelectorAll(".figures dd:not(.note)")].map(d => d.innerText)`)
	want := []string{report.Duration(res.Wait.Mean), report.Duration(res.JCT.Mean),
		report.Percent(res.GPUAllocation), report.Duration(res.Makespan)}
	if !slices.Equal(headlines, want) {
		t.Errorf("the headlines are %q, want %q", headlines, want)
	}
	check := func(row map[string]string, figures map[string]float64) {
		t.Helper()
		for heading, want := range figures {
			if got := numberIn(t, row, heading); math.Abs(got-want) > 1e-9*(1+want) {
				t.Errorf("%s is %v in %q, want %v", heading, got, row, want)
			}
		}
	}
	check(b.saveCSV(t, "Per job")[0], map[string]float64{"mean (s)": res.Wait.Mean, "max (s)": res.Wait.Max})
	check(b.saveCSV(t, "Why jobs waited")[0],
		map[string]float64{"Why jobs waited, in job-hours": res.WaitByCause.Largest()[0].Amount})
	check(b.saveCSV(t, "Time limit")[0],
		map[string]float64{"p90": res.TimeLimits.OverRunTime.P90, "limit unused (%)": 100 * res.TimeLimits.Unused})
	for by, words := range map[string]string{"account": "account", "user": "user", "gpu_model": "GPU model"} {
		waits, causes := b.saveCSV(t, "By "+words), b.saveCSV(t, "Mean wait by "+words)
		shown := b.cellsOf(t, "By "+words)
		_, unit, _ := strings.Cut(shown[0][4], " ")
		size := map[string]float64{"s": 1, "min": 60, "h": 3600}[unit]
		for i, g := range groupsOf(t, res, by) {
			check(waits[i], map[string]float64{"jobs": float64(g.Jobs), "GPU-hours": g.GPUHours,
				"mean wait (s)": g.Wait.Mean, "p95 wait (s)": g.Wait.P95, "recorded mean (s)": g.RecordedWait.Mean})
			for _, cause := range g.WaitByCause {
				check(causes[i], map[string]float64{cause.Words + " (s)": cause.Amount * 3600 / float64(g.Jobs)})
			}
			want := []string{g.Name, report.Count(g.Jobs), report.Number(g.GPUHours), fmt.Sprintf("%.2f", g.Slowdown),
				report.Number(g.Wait.Mean/size) + " " + unit, report.Number(g.Wait.P95/size) + " " + unit}
			if !slices.Equal(shown[i][:len(want)], want) {
				t.Errorf("the page shows %q, want %q", shown[i], want)
			}
		}
	}
}

func testSorting(t *testing.T, b *browser) {
	// Each user's job waits for all before it, from 0 s to over a day, and =x is last.
	jobs := "user,submit,duration,gpus\n"
	for i := range 19 {
		jobs += fmt.Sprintf("u%d,0,%d,32\n", i, 1<<i)
	}
	dir := written(t, "run", "--cluster", inputFile(t, "c.yaml", "nodes: [{name: n, count: 1, cpu: 8, gpu: 32}]"),
		"--workload", inputFile(t, "j.csv", jobs+"\"=x,\"\"y\",0,1,32\n"))
	b.open(t, dir, 1200, "light")
	sortBy := func(column int, want ...string) {
		t.Helper()
		b.click(t, fmt.Sprintf(`%s.querySelectorAll("th button")[%d]`, block("By user"), column))
		rows := b.cellsOf(t, "By user")
		if got := []string{rows[0][0], rows[1][0], rows[11][0]}; len(rows) != 12 || !slices.Equal(got, want) {
			t.Errorf("by column %d the 1st, 2nd and 12th of %d rows are %q, want %q", column, len(rows), got, want)
		}
	}
	sortBy(2, "u18", "u17", "u7")
	sortBy(0, `=x,"y`, "u0", "u10")
	sortBy(4, `=x,"y`, "u18", "u8")
	sortBy(4, "u0", "u1", "u11")
	if saved := b.saveCSV(t, "By user"); len(saved) != 20 || saved[19]["user"] != `'=x,"y` {
		t.Errorf("saved %q", saved)
	}
	sortBy(4, `=x,"y`, "u18", "u8")
	b.click(t, block("By user")+`.querySelector(".unfold")`)
	if rows := b.cellsOf(t, "By user"); len(rows) != 20 {
		t.Errorf("%d rows are shown", len(rows))
	}
}

// testDates has a run during which Oslo's clocks go from 02:00 to 03:00.
func testDates(t *testing.T, b *browser) {
	jobs := inputFile(t, "j.csv", "submit,duration,gpus\n2025-03-29 22:30:00,8h,8\n2025-03-29 23:00:00,1h,8\n")
	nodes := inputFile(t, "c.yaml", "nodes: [{name: n, count: 1, cpu: 64, gpu: 8}]")
	flags := []string{"--cluster", nodes, "--workload", jobs, "--set", "workload.time_zone=Europe/Oslo"}
	for _, command := range []string{"run", "compare --policy fifo,easy"} {
		b.open(t, written(t, with(command, flags...)...), 1200, "light")
		var svg struct {
			XMLName xml.Name `xml:"http://www.w3.org/2000/svg svg"`
			Title   string   `xml:"title"`
			Texts   []string `xml:"g>g>text"`
			Paths   []string `xml:"g>g>g>path"`
		}
		if err := xml.Unmarshal(b.save(t, "Queue", "svg"), &svg); err != nil {
			t.Fatal(err)
		}
		texts, legend := strings.Join(svg.Texts, "|"), "running"
		if command != "run" {
			legend = "easy"
		}
		for _, want := range []string{legend, "|30 Mar 2025|", "|01:00|", "|08:00|", "Date and time (Europe/Oslo)"} {
			wantText(t, texts, want)
		}
		if !strings.HasPrefix(svg.Title, "Queue") || len(svg.Paths) < 2 || strings.Contains(texts, "02:00") {
			t.Errorf("%s: the picture %q has %d paths and the texts %s", command, svg.Title, len(svg.Paths), texts)
		}
		points := b.saveCSV(t, "Queue")
		first, last := points[0], points[len(points)-1]
		const date = "date (Europe/Oslo)"
		if first[date] != "2025-03-29 22:30:00" || last[date] != "2025-03-30 08:30:00" ||
			numberIn(t, last, "Time since the first submission (s)") != 9*3600 {
			t.Errorf("%s: the points go from %q to %q", command, first, last)
		}
		box := b.reach(t, block("Queue")+`.querySelector(".u-over")`)
		b.do(t, chromedp.MouseEvent("mouseMoved", box.X+box.Width*0.56, box.Y+20))
		tip := ask[string](t, b, block("Queue")+`.querySelector(".tip").innerText`)
		wantText(t, tip, "2025-03-30 04:")
		wantText(t, tip, "Europe/Oslo")
	}
	tune := with("tune --simulate ../../examples/pbt/experiment.yaml --set trial.duration=20m --set trial.begin=1h")
	b.open(t, written(t, slices.Concat(tune, flags, with("--set nodes.n.count=9"))...), 1200, "light")
	trial := b.saveCSV(t, "Scores over time")[0]
	after := time.Duration(numberIn(t, trial, "Time since the experiment began (s)")) * time.Second
	ended := time.Date(2025, 3, 29, 23, 30, 0, 0, time.UTC).Add(after) // on Oslo's clocks, before they change
	wantText(t, trial["date (Europe/Oslo)"], ended.Format(time.DateTime))
}

// touch puts fingers on a line across the screen, moves them if it has more places for them, and lifts them.
func (b *browser) touch(t *testing.T, y float64, places ...[]float64) {
	t.Helper()
	for step, xs := range append(places, nil) {
		event := input.DispatchTouchEventParams{Type: "touchMove", TouchPoints: []*input.TouchPoint{}}
		if step == 0 {
			event.Type = "touchStart"
		} else if xs == nil {
			event.Type = "touchEnd"
		}
		for finger, x := range xs {
			event.TouchPoints = append(event.TouchPoints, &input.TouchPoint{X: x, Y: y, ID: new(float64(finger))})
		}
		if _, err := chromedp.Call(b.ctx, input.DispatchTouchEvent, event); err != nil {
			t.Fatal(err)
		}
	}
}

func testPhone(t *testing.T, b *browser, dir string) {
	b.open(t, dir, phoneWidth, "light")
	queue := block("Queue")
	box := b.reach(t, queue+`.querySelector(".u-over")`)
	at := func(shares ...float64) (xs []float64) {
		for _, share := range shares {
			xs = append(xs, box.X+share*box.Width)
		}
		return xs
	}
	end := chartsIn(t, dir)["Occupancy by node"].Map.End
	expect := func(from, to float64) {
		t.Helper()
		view := ask[[2]float64](t, b, `(({from, to}) => [+from, +to])(`+queue+`.querySelector(".chart").dataset)`)
		if math.Abs(view[0]/end-from) > 0.02 || math.Abs(view[1]/end-to) > 0.02 {
			t.Errorf("the chart shows %v of %v s, want from %v to %v of it", view, end, from, to)
		}
	}
	b.touch(t, box.Y+30, at(0.5))
	wantText(t, ask[string](t, b, queue+`.querySelector(".tip:not([hidden])")?.innerText ?? ""`), "waiting: ")
	b.touch(t, box.Y+30, at(0.4, 0.6), at(0.3, 0.7), at(0.1, 0.9))
	expect(0.375, 0.625)
	b.touch(t, box.Y+30, at(0.9), at(0.7), at(0.1))
	expect(0.575, 0.825)

	table := block("By user")
	name := b.reach(t, table+`.querySelector("td")`)
	moved := ask[float64](t, b, `(s => (s.scrollLeft = 999, s.scrollLeft))(`+table+`.querySelector(".scroll"))`)
	now := ask[rectangle](t, b, table+`.querySelector("td").getBoundingClientRect().toJSON()`)
	if moved < 50 || math.Abs(now.X-name.X) > 1 {
		t.Errorf("the table scrolled by %v px, and a row's name from %v to %v", moved, name.X, now.X)
	}
}
