package web

import (
	"context"
	"fmt"
	"html/template"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/patch"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/view"
)

const (
	// A file is shown in blocks of at most so many lines and bytes.
	blockLines, blockBytes = 200, 32 << 10
	longDiff               = 1000 // lines
	// A page's first drawing spends only quickColour on colours. The rest come with its updates.
	quickColour, fullColour = 60 * time.Millisecond, 1200 * time.Millisecond
)

// diffView is one part of a diff.
type diffView struct {
	// From and To are commits. Without To it is work in progress, which takes no comments.
	From, To string
	Files    []fileView
	Pager    pager
	// Empty says why there are no files.
	Empty string
	// Long has the browser lay out only the blocks in sight.
	Long bool
}

type fileView struct {
	patch.File
	// Flags are those that name the file, but none of the lines that are shown.
	Flags   []string
	Flagged bool
	Blocks  []template.HTML
}

// diffReader keeps what one page has read and coloured.
type diffReader struct {
	request *http.Request
	of      client.Comparison
	part    patch.Part
	colours painter
}

func newDiffReader(r *http.Request) *diffReader { return &diffReader{request: r} }

func (d *diffReader) read(ctx context.Context, f *client.Feature, c client.Comparison, flags []string) diffView {
	index := number(d.request, "part")
	if c != d.of || c.Worktree != nil {
		diff := f.OpenDiff(ctx, c)
		defer diff.Close()
		part, err := patch.Read(diff, index)
		if err != nil {
			return diffView{Empty: "The diff cannot be read: " + view.Clean(err.Error())}
		}
		d.of, d.part = c, part
	}
	v := diffView{Empty: "No file has changed."}
	if c.SavedWork == "" {
		v.From, v.To = c.From, c.To
	}
	if index > 0 {
		v.Pager.Before, v.Empty = with(d.request, "part", index-1), "The diff ends before this part."
	}
	if d.part.More {
		v.Pager.After = with(d.request, "part", index+1)
	}
	if index > 0 || d.part.More {
		v.Pager.Label = fmt.Sprintf("Part %d of a long diff", index+1)
	}
	budget := quickColour
	if streams(d.request) {
		budget = fullColour
	}
	ctx, cancel := context.WithTimeout(ctx, budget)
	defer cancel()
	d.colours.begin(ctx)
	lines := 0
	for _, file := range d.part.Files {
		v.Files, lines = append(v.Files, d.show(file, flags)), lines+len(file.Lines)
	}
	v.Long = lines > longDiff
	return v
}

// ID names the file in the page. One that has become a link, or the other way round, is there twice: as deleted, and as new.
func (v fileView) ID() string {
	return elementID(v.Path, strconv.FormatBool(strings.Trim(v.Blob, "0") == ""))
}

// show draws a file. The page leaves a block with the same digest alone.
func (d *diffReader) show(file patch.File, flags []string) fileView {
	v := fileView{File: file}
	atLine := v.place(flags)
	for lines := file.Lines; len(lines) > 0; {
		size := 0
		n := leading(lines[:min(len(lines), blockLines)], func(line patch.Line) bool {
			fits := size < blockBytes
			size += len(line.Text)
			return fits
		})
		rows := writeRows(lines[:n], d.colours.paint(file.Path, lines[:n]), atLine)
		v.Blocks = append(v.Blocks, template.HTML(fmt.Sprintf(`<div class="block" data-same="%s" data-lines="%d">%s</div>`,
			textutil.Digest(rows), n, rows)))
		lines = lines[n:]
	}
	return v
}

// place sorts the flags that name the file: those with a line that is shown go to it, and the others to the file.
func (v *fileView) place(flags []string) map[int][]string {
	atLine := map[int][]string{}
	for _, flag := range flags {
		line, named := lineIn(flag, v.Path)
		switch {
		case !named:
			continue
		case line > 0 && slices.ContainsFunc(v.Lines, func(l patch.Line) bool { return l.New == line }):
			atLine[line] = append(atLine[line], flag)
		default:
			v.Flags = append(v.Flags, flag)
		}
		v.Flagged = true
	}
	return atLine
}

// lineIn reports whether a sentence names a path, and not just the end or the start of a longer one. The line may be 0.
func lineIn(sentence, path string) (line int, named bool) {
	if path == "" || !strings.Contains(sentence, path) {
		return 0, false
	}
	found := regexp.MustCompile(`(?:^|[^\pL\pN_./-])` + regexp.QuoteMeta(path) + `(?::(\d+))?\.?(?:$|[^\pL\pN_./-])`).FindStringSubmatch(sentence)
	if found == nil {
		return 0, false
	}
	line, _ = strconv.Atoi(found[1])
	return line, true
}

var rowClasses = map[byte]string{patch.Same: "same", patch.Added: "added", patch.Removed: "removed"}

// writeRows is no template, which would take longer than all the rest. code is each line's text as HTML.
func writeRows(lines []patch.Line, code []string, flags map[int][]string) string {
	var rows strings.Builder
	number := func(name string, n int) {
		if n > 0 {
			rows.WriteString(" data-" + name + `="` + strconv.Itoa(n) + `"`)
		}
	}
	for i, line := range lines {
		if line.Kind == patch.Remark {
			rows.WriteString(`<div class="remark">` + code[i] + "</div>")
			continue
		}
		rows.WriteString(`<div class="` + rowClasses[line.Kind] + `"><button tabindex="-1"`)
		number("old", line.Old)
		number("new", line.New)
		rows.WriteString("></button><code>" + code[i] + "</code></div>")
		for _, flag := range flags[line.New] {
			rows.WriteString(`<p class="flag">` + template.HTMLEscapeString(flag) + "</p>")
		}
	}
	return rows.String()
}
