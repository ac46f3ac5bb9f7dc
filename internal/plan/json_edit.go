package plan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// jsonEditor collects changes to a text and makes them in one pass, leaving every other byte alone. Setting each by
// its path would copy the whole text once per change.
type jsonEditor struct {
	text  string
	edits []jsonEdit
}

type jsonEdit struct {
	start, end int
	text       string
}

func (e *jsonEditor) String() string {
	slices.SortStableFunc(e.edits, func(a, b jsonEdit) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	at := 0
	for _, edit := range e.edits {
		out.WriteString(e.text[at:max(at, edit.start)])
		out.WriteString(edit.text)
		at = max(at, edit.end)
	}
	out.WriteString(e.text[at:])
	return out.String()
}

func jsonEnd(value gjson.Result) int { return value.Index + len(value.Raw) }

// jsonQuote returns s as a JSON string.
func jsonQuote(s string) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // A string always encodes.
	return strings.TrimSuffix(out.String(), "\n")
}

func jsonQuoteAll(texts []string) []string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = jsonQuote(text)
	}
	return quoted
}

func jsonList(items []string) string { return "[" + strings.Join(items, ",") + "]" }

// lead returns the white space before a key or an item.
func (e *jsonEditor) lead(value gjson.Result) string {
	before := e.text[:value.Index]
	return before[len(strings.TrimRight(before, " \t\r\n")):]
}

// layOut spreads a compact value over lines, if the key or item that it goes beside has a line to itself.
func (e *jsonEditor) layOut(raw string, beside gjson.Result) string {
	lead := e.lead(beside)
	at := strings.LastIndexByte(lead, '\n')
	if at < 0 || !strings.ContainsAny(raw[:1], "[{") {
		return raw
	}
	// The first indent in the file is its unit.
	_, rest, _ := strings.Cut(strings.TrimSpace(e.text), "\n")
	rest = strings.TrimLeft(rest, "\r\n")
	unit := rest[:len(rest)-len(strings.TrimLeft(rest, " \t"))]
	var out bytes.Buffer
	if json.Indent(&out, []byte(raw), lead[at+1:], unit) != nil {
		return raw
	}
	if strings.Contains(lead, "\r\n") {
		return strings.ReplaceAll(out.String(), "\n", "\r\n")
	}
	return out.String()
}

// set gives a key a compact value. A new key goes last, spaced like the one before. The object must have a member.
func (e *jsonEditor) set(o jsonObject, key, raw string) {
	if i := o.find(jsonName(key)); i >= 0 {
		m := o.members[i]
		e.edits = append(e.edits, jsonEdit{m.value.Index, jsonEnd(m.value), e.layOut(raw, m.key)})
		return
	}
	last := o.members[len(o.members)-1]
	colon, end := e.text[jsonEnd(last.key):last.value.Index], jsonEnd(last.value)
	e.edits = append(e.edits, jsonEdit{end, end, "," + e.lead(last.key) + jsonQuote(key) + colon +
		e.layOut(raw, last.key)})
}

// setText leaves a string that is already right as it is spelled, and adds no empty one.
func (e *jsonEditor) setText(o jsonObject, key, text string) {
	if quoted := jsonQuote(text); o.get(jsonName(key)).String() != gjson.Parse(quoted).Str {
		e.set(o, key, quoted)
	}
}

// setFlag takes an absent flag for false.
func (e *jsonEditor) setFlag(o jsonObject, key string, on bool) {
	if o.get(jsonName(key)).Bool() != on {
		e.set(o, key, strconv.FormatBool(on))
	}
}

func (e *jsonEditor) remove(o jsonObject, key string) {
	switch i := o.find(jsonName(key)); {
	case i > 0:
		e.edits = append(e.edits, jsonEdit{jsonEnd(o.members[i-1].value), jsonEnd(o.members[i].value), ""})
	case i == 0:
		e.set(o, key, "null")
	}
}

// push adds compact items to the list under a key. A lone value there becomes the list's first item.
func (e *jsonEditor) push(o jsonObject, key string, items []string) {
	if len(items) == 0 {
		return
	}
	list := o.get(jsonName(key))
	old := jsonItems(list)
	if !list.IsArray() || len(old) == 0 {
		if list.String() != "" && len(old) == 1 {
			items = append([]string{list.Raw}, items...)
		}
		e.set(o, key, jsonList(items))
		return
	}
	last := old[len(old)-1]
	for _, item := range items {
		if strings.Contains(last.Raw, "\n") {
			item = e.layOut(item, last)
		}
		e.edits = append(e.edits, jsonEdit{jsonEnd(last), jsonEnd(last), "," + e.lead(last) + item})
	}
}

// pushNew adds to a list of strings those that it lacks.
func (e *jsonEditor) pushNew(o jsonObject, key string, texts []string) {
	seen := map[string]bool{"": true}
	for _, text := range o.texts(jsonName(key)) {
		seen[text] = true
	}
	var items []string
	for _, text := range texts {
		text = jsonText(gjson.Parse(jsonQuote(text)))
		if !seen[text] {
			seen[text] = true
			items = append(items, jsonQuote(text))
		}
	}
	e.push(o, key, items)
}
