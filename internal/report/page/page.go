// Package page lays out text, tables and charts as one HTML file that needs no
// network. It knows nothing of what they mean. Text and tables are plain HTML;
// charts are data that the scripts in js/ draw.
package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
)

// Page is a whole report.
type Page struct {
	// Subject says what was run, and Finding what came of it.
	Subject, Finding string
	Remarks          []string
	Warning          string
	Figures          []Figure
	Sections         []Section
}

// Figure is a headline number.
type Figure struct{ Label, Value, Note string }

// Section is blocks under a heading.
type Section struct {
	Title, Intro string
	Blocks       []Block
	// Choice, if set, holds the blocks in their place.
	Choice *Choice
}

// Choice is sets of blocks, of which the reader sees one. They cannot hold charts.
type Choice struct {
	Label   string
	Options []Option
	Chosen  int // at first
}

// Option is one set of blocks.
type Option struct {
	Name   string
	Blocks []Block
}

// Block is one card. It has one of Table, Bars, Chart, Items and Code; a block
// with none is left out.
type Block struct {
	Title, Note string
	Wide        bool

	Table *Table
	Bars  []Bar
	Chart *Chart
	Items []string
	Code  string
}

// Table is cells of text. The first Names columns are aligned left. The others are
// sorted and saved as the numbers that they show, such as "1.5 h" or "$12 ± $3".
type Table struct {
	Header []string
	Rows   [][]string
	Names  int
	// Exact may give, by row and column, a number before it was rounded: a time
	// in seconds and a percentage as a share. NaN or no entry leaves it to the text.
	Exact [][]float64
	// Folded, unless 0, is how many rows are shown until the reader asks for all.
	Folded int
}

// Bar is a labelled amount, which must not be negative. Margin is half the width
// of its interval.
type Bar struct {
	Label, Text   string
	Value, Margin float64
	Colour        Colour
}

// Colour is a place in the palette.
type Colour int

// The palette is that of Okabe and Ito, which colour-blind readers can tell apart.
const (
	Blue Colour = iota
	Orange
	Green
	Pink
	Sky
	Red
	Yellow
	Ink
	// Grey is for what is in the background. The colours before it are for data.
	Grey
)

// Add appends a section, unless all of its blocks are empty.
func (p *Page) Add(title, intro string, blocks ...Block) {
	blocks = slices.DeleteFunc(blocks, Block.isEmpty)
	if len(blocks) > 0 {
		p.Sections = append(p.Sections, Section{Title: title, Intro: intro, Blocks: blocks})
	}
}

// AddChoice appends a section whose blocks the reader chooses.
func (p *Page) AddChoice(title, intro string, c Choice) {
	for i := range c.Options {
		c.Options[i].Blocks = slices.DeleteFunc(c.Options[i].Blocks, Block.isEmpty)
	}
	p.Sections = append(p.Sections, Section{Title: title, Intro: intro, Choice: &c})
}

func (b Block) isEmpty() bool {
	return b.Table == nil && b.Chart == nil && len(b.Bars)+len(b.Items)+len(b.Code) == 0
}

// AddFigure appends a headline number.
func (p *Page) AddFigure(label, value, note string) {
	p.Figures = append(p.Figures, Figure{label, value, note})
}

// Linked reports whether the section has charts that zoom together.
func (s Section) Linked() bool {
	return slices.ContainsFunc(s.Blocks, func(b Block) bool { return b.Chart != nil && b.Chart.Linked })
}

// scaledBar is a bar with its lengths in percent of the longest.
type scaledBar struct {
	Bar
	Length, Low, Span string
}

func scale(bars []Bar) []scaledBar {
	longest := 0.0
	for _, b := range bars {
		longest = max(longest, b.Value+b.Margin)
	}
	percent := func(x float64) string {
		if longest == 0 {
			return "0"
		}
		return fmt.Sprintf("%.2f", 100*x/longest)
	}
	scaled := make([]scaledBar, len(bars))
	for i, b := range bars {
		low := max(0, b.Value-b.Margin)
		scaled[i] = scaledBar{b, percent(b.Value), percent(low), percent(b.Value + b.Margin - low)}
	}
	return scaled
}

var (
	//go:embed page.html
	layout string
	//go:embed page.css
	style string
	//go:embed js
	scripts embed.FS
	//go:embed uplot/uPlot.iife.min.js
	library string
	//go:embed uplot/uPlot.min.css
	libraryStyle string
	//go:embed uplot/LICENSE
	licence string
)

// scriptOrder puts each file after those whose constants it needs as it loads.
var scriptOrder = []string{
	"common", "numbers", "axes", "dates", "series", "map", "zoom", "touch", "chart",
	"csv", "svg", "save", "tables", "main",
}

// script joins the chart library and the page's own files, which share a scope.
func script() (string, error) {
	var b strings.Builder
	fmt.Fprintf(&b, "/* uPlot\n%s*/\n%s\n(() => {\n\"use strict\";\n", licence, library)
	for _, name := range scriptOrder {
		code, err := scripts.ReadFile("js/" + name + ".js")
		if err != nil {
			return "", err
		}
		b.Write(code)
	}
	b.WriteString("})();\n")
	return strings.ReplaceAll(b.String(), "\r\n", "\n"), nil // as a browser does before it takes the hash
}

// figureJSON returns "" for nil.
func figureJSON(f *figure, clean func(string) string) (string, error) {
	if f == nil {
		return "", nil
	}
	f.Note = clean(f.Note)
	data, err := json.Marshal(f)
	return string(data), err
}

// Write writes the page. Every piece of text goes through clean, and is then
// escaped. The page's security policy lets only its own script run.
func (p *Page) Write(w io.Writer, clean func(string) string) error {
	t, err := template.New("page").Funcs(template.FuncMap{
		"text": clean, "scale": scale,
		"lines": func(code string) string {
			lines := strings.Split(code, "\n")
			for i := range lines {
				lines[i] = clean(lines[i])
			}
			return strings.Join(lines, "\n")
		},
		"cell": func(t *Table, row, column int) (string, error) { return figureJSON(t.figure(row, column), clean) },
		"bar":  func(b Bar) (string, error) { return figureJSON(b.figure(), clean) },
		"data": func(c *Chart) (template.JS, error) {
			data, err := json.Marshal(c.cleaned(clean)) // it escapes <, > and &
			return template.JS(data), err
		},
	}).Parse(layout)
	if err != nil {
		return err
	}
	code, err := script()
	if err != nil {
		return err
	}
	sum := sha256.Sum256([]byte(code))
	return t.Execute(w, struct {
		*Page
		Style  template.CSS
		Script template.JS
		Hash   string
	}{p, template.CSS(libraryStyle + style), template.JS(code), base64.StdEncoding.EncodeToString(sum[:])})
}
