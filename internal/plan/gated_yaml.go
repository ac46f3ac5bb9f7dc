package plan

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"
)

// gatedMaxAliased bounds what the aliases of one document may stand for.
const gatedMaxAliased = 1 << 20

var gatedYAMLError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// gatedYAML reads a YAML mapping as a JSON object, so that it is read as leniently as the other formats. Scalars keep
// their spelling: the id 1.10 is not 1.1. This parser takes linear time on wide mappings and deep lists.
func gatedYAML(path, text string, firstLine int) (jsonObject, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		m := gatedYAMLError.FindStringSubmatch(err.Error())
		line, _ := strconv.Atoi(m[1]) // An error on the first line has no number.
		if at := strings.Index(text, ":\u00a0"); at >= 0 {
			return jsonObject{}, jsonFault(path, firstLine+strings.Count(text[:at], "\n"), gatedExample,
				"a no-break space follows the colon: type a plain one")
		}
		return jsonObject{}, jsonFault(path, firstLine+max(line-1, 0), gatedExample,
			`broken YAML here or just below: %s (quote any text that has ": " in it, or starts with * or [)`, m[2])
	}
	if len(document.Content) == 0 {
		return jsonObject{}, nil
	}
	converter := gatedConverter{anchors: map[*yaml.Node]string{}}
	value := gjson.Parse(converter.json(document.Content[0]))
	if converter.aliased > gatedMaxAliased {
		return jsonObject{}, jsonFault(path, firstLine, gatedExample, "its aliases come to over 1 MB: spell them out")
	}
	if !value.IsObject() && value.Type != gjson.Null {
		return jsonObject{}, jsonFault(path, firstLine, gatedExample, "the YAML must be lines of key: value")
	}
	return jsonObjectOf(value), nil
}

type gatedConverter struct {
	anchors map[*yaml.Node]string
	aliased int
}

func (c *gatedConverter) json(node *yaml.Node) string {
	value := "null"
	switch {
	case node.Kind == yaml.MappingNode:
		value = c.mapping(node.Content)
	case node.Kind == yaml.SequenceNode:
		items := make([]string, len(node.Content))
		for i, item := range node.Content {
			items[i] = c.json(item)
		}
		value = jsonList(items)
	case node.Kind == yaml.AliasNode:
		// An alias inside its own anchor finds nothing yet.
		known := c.anchors[node.Alias]
		c.aliased += len(known)
		if known != "" && c.aliased <= gatedMaxAliased {
			value = known
		}
	case node.Tag != "!!null":
		value = jsonQuote(node.Value)
	}
	if node.Anchor != "" {
		c.anchors[node] = value
	}
	return value
}

// mapping takes keys and values in turn. Merged keys come first, so that the mapping's own win.
func (c *gatedConverter) mapping(nodes []*yaml.Node) string {
	var merged, members []string
	for i := 0; i+1 < len(nodes); i += 2 {
		value := c.json(nodes[i+1])
		if nodes[i].Tag != "!!merge" {
			members = append(members, jsonQuote(nodes[i].Value)+":"+value)
		} else if strings.HasPrefix(value, `{"`) {
			merged = append(merged, value[1:len(value)-1])
		}
	}
	return "{" + strings.Join(append(merged, members...), ",") + "}"
}
