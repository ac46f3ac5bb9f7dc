package plan

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/pawl/pawl/internal/disk"
)

// maxAliased bounds what the aliases of one document may stand for.
const maxAliased = 1 << 20

var yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// yamlMapping is YAML read as a JSON object, so that it is read as leniently as the other formats. Scalars keep their
// spelling: the id 1.10 is not 1.1.
type yamlMapping struct {
	jsonObject
	// node knows where each value is. It is nil for an empty text.
	node *yaml.Node
}

// parseYAML takes linear time, also on wide mappings and deep lists.
func parseYAML(path, text string, firstLine int, example string) (yamlMapping, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		m := yamlError.FindStringSubmatch(err.Error())
		line, _ := strconv.Atoi(m[1]) // An error on the first line has no number.
		if at := strings.Index(text, ":\u00a0"); at >= 0 {
			return yamlMapping{}, jsonFault(path, firstLine+strings.Count(text[:at], "\n"), example,
				"a no-break space follows the colon: type a plain one")
		}
		return yamlMapping{}, jsonFault(path, firstLine+max(line-1, 0), example,
			`broken YAML here or just below: %s (quote any text that has ": " in it, or starts with * or [)`, m[2])
	}
	if len(document.Content) == 0 {
		return yamlMapping{}, nil
	}
	converter := yamlConverter{anchors: map[*yaml.Node]string{}}
	value := gjson.Parse(converter.json(document.Content[0]))
	if converter.aliased > maxAliased {
		return yamlMapping{}, jsonFault(path, firstLine, example, "its aliases come to over 1 MB: spell them out")
	}
	if !value.IsObject() && value.Type != gjson.Null {
		return yamlMapping{}, jsonFault(path, firstLine, example, "the YAML must be lines of key: value")
	}
	return yamlMapping{jsonObjectOf(value), document.Content[0]}, nil
}

// yamlKey returns the place of a key in a mapping's content, or -1. It finds keys as jsonObject does.
func yamlKey(mapping *yaml.Node, key string) int {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return -1
	}
	for i := len(mapping.Content) - 2; i >= 0; i -= 2 {
		if jsonName(mapping.Content[i].Value) == jsonName(key) {
			return i
		}
	}
	return -1
}

// yamlFile returns the path of a YAML file under either of its extensions.
func yamlFile(dir, stem string) string {
	if short := filepath.Join(dir, stem+".yml"); disk.Exists(short) {
		return short
	}
	return filepath.Join(dir, stem+".yaml")
}

type yamlConverter struct {
	anchors map[*yaml.Node]string
	aliased int
}

func (c *yamlConverter) json(node *yaml.Node) string {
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
		if known != "" && c.aliased <= maxAliased {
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
func (c *yamlConverter) mapping(nodes []*yaml.Node) string {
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
