package cli

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	cdpruntime "github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/rehearse/rehearse/internal/report"
)

// browser is one tab of headless Chromium.
type browser struct {
	ctx context.Context

	mu       sync.Mutex
	troubles []string // console messages, exceptions and requests since the last open
}

func newBrowser(t *testing.T) *browser {
	names := []string{os.Getenv("REHEARSE_BROWSER"), "chromium", "chromium-browser", "google-chrome"}
	found := slices.IndexFunc(names, func(name string) bool { _, err := exec.LookPath(name); return err == nil })
	if found < 0 {
		const message = "no browser to test reports in: install chromium, or set REHEARSE_BROWSER"
		if os.Getenv("CI") == "true" {
			t.Fatal(message)
		}
		t.Skip(message)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(names[found]), chromedp.DisableGPU)
	for _, feature := range []string{"quic", "background-networking", "component-update", "sync"} {
		options = append(options, chromedp.Flag("disable-"+feature, true))
	}
	options = append(options, chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	b := &browser{}
	b.ctx, stop = chromedp.NewContext(ctx, chromedp.WithListener(b.hear))
	t.Cleanup(stop)
	return b
}

func (b *browser) hear(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *cdpruntime.EventExceptionThrown:
		b.troubles = append(b.troubles, "exception: "+e.ExceptionDetails.Exception.Description)
	case *cdpruntime.EventConsoleAPICalled:
		b.troubles = append(b.troubles, fmt.Sprint("console: ", e.Type))
	case *log.EventEntryAdded:
		b.troubles = append(b.troubles, "log: "+e.Entry.Text)
	case *network.EventRequestWillBeSent:
		if !strings.HasPrefix(e.Request.URL, "data:") && !strings.HasSuffix(e.Request.URL, "/"+report.PageName) {
			b.troubles = append(b.troubles, "request: "+e.Request.URL)
		}
	}
}

func (b *browser) takeTroubles() (troubles []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	troubles, b.troubles = b.troubles, nil
	return troubles
}

func (b *browser) do(t *testing.T, steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		t.Fatal(err)
	}
}

// phoneWidth also selects a touch screen.
const phoneWidth = 360

// open shows a folder's report, and fails the test if the page then causes any trouble.
func (b *browser) open(t *testing.T, dir string, width int64, scheme string) {
	path := filepath.ToSlash(filepath.Join(dir, report.PageName))
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(path, "/")}
	var screen []chromedp.EmulateViewportOption
	if width == phoneWidth {
		screen = append(screen, chromedp.EmulateMobile, chromedp.EmulateTouch)
	}
	b.do(t, chromedp.EmulateViewport(width, 900, screen...))
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	media := emulation.SetEmulatedMediaParams{Features: features}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, media); err != nil {
		t.Fatal(err)
	}
	b.do(t, chromedp.Navigate(address.String()))
	t.Cleanup(func() {
		if troubles := b.takeTroubles(); len(troubles) > 0 {
			t.Errorf("the page caused %q", troubles)
		}
	})
}

// ask evaluates an expression once the page has drawn what is pending.
func ask[T any](t *testing.T, b *browser, expression string) T {
	t.Helper()
	afterDrawing := "new Promise(requestAnimationFrame).then(() => " + expression + ")"
	v, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](afterDrawing, chromedp.EvalAwaitPromise))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// drawnCharts lists the charts that have colour in them. Axes and grids are grey.
const drawnCharts = `[...document.querySelectorAll(".chart")].map(chart => {
	const canvas = chart.querySelector("canvas");
	const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d", {willReadFrequently: true});
	copy.drawImage(canvas, 0, 0);
	const pixels = copy.getImageData(0, 0, canvas.width, canvas.height).data;
	let coloured = 0;
	for (let i = 0; i < pixels.length; i += 4) {
		coloured += pixels[i + 3] > 64 && Math.abs(pixels[i] - pixels[i + 2]) > 60;
	}
	return (coloured > 20 ? "" : "BLANK ") + chart.parentNode.querySelector("h3").textContent;
})`

func TestReportsInABrowser(t *testing.T) {
	b := newBrowser(t)
	fixed := busy(t, fixedNodes)
	const pbt = "../../examples/pbt/experiment.yaml"
	const sacct = `JobID|Submit|Start|End|State|NNodes|AllocTRES
1|2025-03-01T10:00:00|2025-03-01T10:00:02|2025-03-01T11:00:00|COMPLETED|4|cpu=8,gres/gpu=32,node=4
2|2025-03-01T10:10:00|2025-03-01T11:00:05|2025-03-01T11:30:00|COMPLETED|1|cpu=8,gres/gpu=8,node=1
`
	runCharts := []string{"Allocation and fragmentation", "Queue", "Occupancy by node"}
	comparisonCharts := []string{
		"Queue, at its peak in each step", "Allocation", "Idle through fragmentation", "Wait", "Completion time (JCT)",
	}
	for _, c := range []struct {
		name         string
		args, charts []string
	}{
		{"autoscaled run", with("run --autoscaler cheapest", busy(t, scaledNodes)...),
			append(runCharts, "Nodes by type", "Cost of nodes by type", "Wait and completion time")},
		{"recorded run", []string{"run", "--cluster", fixed[1], "--workload", inputFile(t, "sacct.txt", sacct)},
			append(runCharts, "Mean wait by time of submission", "Wait and completion time",
				"Distribution of waits", "Job by job")},
		{"sweep", with("compare --vary nodes.a100.count=4..8 --policy fifo,easy "+
			"--set workload.interarrival=1m --seeds 1-2", fixed...), nil},
		{"pack", with("pack --placement best-fit,fgd", fixed...),
			[]string{"GPUs allocated", "GPUs left over, from 75% load"}},
		{"plan", with("plan --vary nodes.a100.count=4..9 --require wait_s.p95<=30m", fixed...),
			[]string{"Candidates tried"}},
		{"calibration", with("calibrate --set slurm.timings=1 testdata/golden/inputs/limits/site.yaml"),
			[]string{"Mean wait over time"}},
		{"simulated tuning", with("tune --simulate --set trial.duration=20m --set nodes.slot.price=2", pbt),
			[]string{"Scores over time", "Best value against cost", "Family tree", "Learning curves",
				"loss against lr", "loss against weight_decay",
				"Queue", "Occupancy by node", "Wait and completion time"}},
		{"real tuning", []string{"tune", pbt, "--dir", t.TempDir(), "--set", "tune.max_trials=16",
			"--", "sh", "-c", "echo loss=${trialParameters.lr}"},
			[]string{"Scores over time", "Family tree", "loss against lr", "loss against weight_decay"}},
		{"forecast", with("forecast --at 2026-12-25T17:12:00 --try gpus=8,time=4m", limitsSite), []string{}},
		{"demo", []string{"demo"}, append(comparisonCharts, "Best value against time", "Best value against cost")},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.name == "real tuning" && runtime.GOOS == "windows" {
				t.Skip("the trial is a shell command")
			}
			dir := written(t, c.args...)
			for width, scheme := range map[int64]string{1200: "light", phoneWidth: "dark"} {
				b.open(t, dir, width, scheme)
				got := ask[[]string](t, b, drawnCharts)
				blank := len(got) == 0 && c.charts == nil || strings.Contains(strings.Join(got, ""), "BLANK")
				if blank || c.charts != nil && !slices.Equal(got, c.charts) {
					t.Errorf("at %d px the charts are %q, want %q", width, got, c.charts)
				}
				if ask[int64](t, b, "document.documentElement.scrollWidth") > width {
					t.Errorf("at %d px the page scrolls sideways", width)
				}
				dark := ask[bool](t, b, `getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128`)
				if dark != (scheme == "dark") {
					t.Errorf("the page is not %s", scheme)
				}
			}
			checkSavesAll(t, b)
		})
	}
	t.Run("zoom", func(t *testing.T) { testZoom(t, b, written(t, with("run", fixed...)...)) })
	site := written(t, "run", limitsSite, "--set", "slurm.timings=1")
	t.Run("figures", func(t *testing.T) { testFigures(t, b, site) })
	t.Run("figures of a comparison", func(t *testing.T) { testComparisonFigures(t, b) })
	t.Run("figures of a plan", func(t *testing.T) { testPlanFigures(t, b) })
	t.Run("phone", func(t *testing.T) { testPhone(t, b, site) })
	t.Run("tuning", func(t *testing.T) { testTuning(t, b) })
	t.Run("sorting", func(t *testing.T) { testSorting(t, b) })
	t.Run("dates", func(t *testing.T) { testDates(t, b) })
	t.Run("cents", func(t *testing.T) { testCents(t, b) })
	t.Run("names of nodes", func(t *testing.T) { testNodeNames(t, b) })
	t.Run("hostile names", func(t *testing.T) { testHostileNames(t, b) })
	t.Run("troubles are heard", func(t *testing.T) {
		ask[bool](t, b, `new Promise(done => {
			console.error("on purpose");
			setTimeout(() => { throw new Error("on purpose") });
			const onerror = () => setTimeout(done, 100, true);
			document.body.append(Object.assign(new Image(), {src: "absent.png", onerror}));
		})`)
		heard := strings.Join(b.takeTroubles(), "\n")
		for _, want := range []string{"console: error", "exception: Error: on purpose", "absent.png"} {
			if !strings.Contains(heard, want) {
				t.Errorf("%q is not in %q", want, heard)
			}
		}
	})
}

func testZoom(t *testing.T, b *browser, dir string) {
	b.open(t, dir, 1200, "light")
	const linked = `[...document.querySelector("section").querySelectorAll(".chart")]`
	pictures := func() []string {
		return ask[[]string](t, b, linked+`.map(c => c.querySelector("canvas").toDataURL())`)
	}
	views := func() [][2]float64 {
		return ask[[][2]float64](t, b, linked+`.map(c => [+c.dataset.from, +c.dataset.to])`)
	}
	before := pictures()
	box := ask[struct{ X, Y, Width float64 }](t, b,
		`document.querySelector(".u-over").getBoundingClientRect().toJSON()`)
	b.do(t, chromedp.DragAndDropXY(box.X+box.Width/4, box.Y+40, box.X+box.Width/2, box.Y+40))
	end := chartsIn(t, dir)["Occupancy by node"].Map.End
	expect := func(from, to float64) {
		t.Helper()
		for i, view := range views() {
			if max(view[0]-from*end, from*end-view[0], view[1]-to*end, to*end-view[1]) > end/200 {
				t.Errorf("chart %d shows %v of %v s, want from %v to %v of it", i, view, end, from, to)
			}
		}
	}
	expect(0.25, 0.5)
	for i, picture := range pictures() {
		if picture == before[i] {
			t.Errorf("chart %d was not redrawn", i)
		}
	}
	b.do(t, chromedp.Click(`[data-zoom="later"]`))
	expect(0.375, 0.625)
	b.do(t, chromedp.Click(`[data-zoom="reset"]`))
	expect(0, 1)
	if len(before) != 3 || !slices.Equal(pictures(), before) {
		t.Errorf("the %d charts do not look as they did at first", len(before))
	}
}

func testHostileNames(t *testing.T, b *browser) {
	const name = `</script><img src=x onerror=document.title=1><!--&amp;`
	jobs := inputFile(t, "<b>.csv",
		fmt.Sprintf("id,user,submit,duration,gpus\na,u,0,60,8\n%s,%[1]s\u202e,0,60,8\nb%[1]s,u,0,60,9\n", name))
	nodes := inputFile(t, "c.yaml", "nodes: [{name: n, count: 1, cpu: 8, gpu: 8}]")
	other := inputFile(t, "<img src=x>.csv", "submit,duration,gpus\n0,60,8\n0,90,8\n")
	for want, args := range map[string][]string{
		name + `\u202e`: {"run", "--cluster", nodes, "--workload", jobs},
		// A row's name also goes into the charts' data, legends and tips.
		"<img src=x>.csv": {"compare", "--cluster", nodes, "--vary", "workload=" + other + "," + jobs},
	} {
		b.open(t, written(t, args...), 1200, "light")
		box := ask[struct{ X, Y float64 }](t, b, `{
			const plot = document.querySelector(".u-over");
			plot.scrollIntoView({block: "center"});
			return plot.getBoundingClientRect().toJSON();
		}`)
		b.do(t, chromedp.MouseEvent("mouseMoved", box.X+50, box.Y+50))
		if text := ask[string](t, b, "document.body.innerText"); !strings.Contains(text, want) {
			t.Errorf("the page of %s does not show %s", args[0], want)
		}
		tip := ask[string](t, b, `document.querySelector(".tip").innerText`)
		if tip == "" || args[0] == "compare" && !strings.Contains(tip, want) {
			t.Errorf("the tip of %s is %q", args[0], tip)
		}
		if n := ask[int](t, b, `document.querySelectorAll("img, main b").length`); n > 0 {
			t.Errorf("names became %d elements", n)
		}
		checkSavesAll(t, b)
	}
}
