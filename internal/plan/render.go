package plan

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"slices"
	"strings"
)

// Render returns every source and side file with progress written in, sources first, changed or not.
// It takes the sources from p and the side files from disk, and writes nothing. Marks with unknown ids are ignored.
func Render(p *Plan, progress Progress) ([]File, error) {
	if len(p.Parts) == 0 {
		f, err := formatNamed(p.Format)
		if err != nil {
			return nil, err
		}
		return f.render(p, progress)
	}
	var sources []File
	var sidePaths []string
	side := map[string]File{}
	rest, phase := *p, 0
	for _, part := range p.Parts {
		if part.Sources > len(rest.Sources) || part.Tasks > len(rest.Tasks) || phase+part.Phases > len(p.Phases) {
			return nil, errors.New("the plan no longer matches the files that it was read from; load it again")
		}
		one := Plan{
			Format: part.Format, Name: part.Name, Title: part.Title, Ticket: part.Ticket,
			Paths: part.Paths, Root: p.Root, Allowed: p.Allowed, OneList: p.OneList,
			Sources: rest.Sources[:part.Sources], Phases: p.Phases[phase : phase+part.Phases],
			Tasks: slices.Clone(rest.Tasks[:part.Tasks]), rendered: side,
		}
		for i := range one.Tasks {
			one.Tasks[i].Phase -= phase
		}
		rest.Sources, rest.Tasks, phase = rest.Sources[part.Sources:], rest.Tasks[part.Tasks:], phase+part.Phases
		files, err := Render(&one, progress)
		if err != nil {
			return nil, err
		}
		for _, f := range files {
			if slices.ContainsFunc(one.Sources, func(source File) bool { return source.Path == f.Path }) {
				sources = append(sources, f)
			} else {
				side[f.Path], sidePaths = f, append(sidePaths, f.Path)
			}
		}
	}
	for _, path := range distinct(sidePaths) {
		sources = append(sources, side[path])
	}
	return sources, nil
}

// sideFile is the content so far of a file that progress adds to; nil if there is none.
func (p *Plan) sideFile(path string) ([]byte, error) {
	if file, ok := p.rendered[path]; ok {
		return file.Data, nil
	}
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot add the plan's progress: %w", err)
	}
	return data, nil
}

// markedTasks pairs the plan's tasks with their marks, in running order.
func markedTasks(p *Plan, progress Progress) iter.Seq2[*Task, *Mark] {
	return func(yield func(*Task, *Mark) bool) {
		byID := make(map[string]*Mark, len(progress.Tasks))
		for i := range progress.Tasks {
			byID[progress.Tasks[i].ID] = &progress.Tasks[i]
		}
		for i := range p.Tasks {
			if m := byID[p.Tasks[i].ID]; m != nil && !yield(&p.Tasks[i], m) {
				return
			}
		}
	}
}

var markupBreaker = strings.NewReplacer("<!--", "<! --", "-->", "-- >", "\x00", "")

// inlineText makes an agent's words safe inside a line of Markdown: they cannot start a row or a comment.
func inlineText(s string) string {
	return strings.Join(strings.FieldsFunc(markupBreaker.Replace(strings.ToValidUTF8(s, "\ufffd")), isGap), " ")
}
