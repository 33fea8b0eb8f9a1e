// Package uplot embeds the chart library of the HTML report.
package uplot

import "embed"

// Files holds the script, its style sheet and its licence.
//
//go:embed uPlot.iife.min.js uPlot.min.css LICENSE
var Files embed.FS
