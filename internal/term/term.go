// Package term styles text for a terminal, and makes users' text safe to print on one.
package term

import (
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// Style colours text. The zero Style leaves it plain.
type Style struct{ Color bool }

// For returns the Style of a writer: colour only on a terminal that has it, and only if NO_COLOR is unset.
func For(w io.Writer) Style {
	file, ok := w.(*os.File)
	return Style{ok && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && term.IsTerminal(int(file.Fd()))}
}

// Bold marks what to read first.
func (s Style) Bold(text string) string { return s.paint("1", text) }

// Dim marks what to read last.
func (s Style) Dim(text string) string { return s.paint("2", text) }

// Red marks a failure.
func (s Style) Red(text string) string { return s.paint("31", text) }

// Green marks a success.
func (s Style) Green(text string) string { return s.paint("32", text) }

// Yellow marks a warning.
func (s Style) Yellow(text string) string { return s.paint("33", text) }

// Cyan marks a name.
func (s Style) Cyan(text string) string { return s.paint("36", text) }

func (s Style) paint(code, text string) string {
	if !s.Color || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// Safe writes as Go escapes whatever a terminal would not simply show:
// control characters, line breaks, direction marks and bytes that are not UTF-8.
func Safe(text string) string {
	var b strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 || !unicode.IsGraphic(r) {
			b.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		} else {
			b.WriteString(text[:size])
		}
		text = text[size:]
	}
	return b.String()
}
