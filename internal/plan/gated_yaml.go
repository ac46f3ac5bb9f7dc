package plan

import (
	"errors"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/tidwall/gjson"
)

// gatedMaxYAML bounds one document, its aliases spelled out.
const gatedMaxYAML = 1 << 20

// gatedYAML reads a YAML mapping as a JSON object, so that it is read as leniently as the other formats. Scalars keep
// their spelling: the id 1.10 is not 1.1.
func gatedYAML(path, text string, firstLine int) (jsonObject, error) {
	if len(text) > gatedMaxYAML {
		return jsonObject{}, jsonFault(path, firstLine, gatedExample, "over 1 MB of YAML: move long text to Markdown")
	}
	file, err := parser.ParseBytes([]byte(strings.ReplaceAll(text, "\r\n", "\n")), 0)
	if err != nil {
		line, message := firstLine, err.Error()
		var placed yaml.Error
		if errors.As(err, &placed) && placed.GetToken() != nil {
			line, message = firstLine+placed.GetToken().Position.Line-1, placed.GetMessage()
		}
		return jsonObject{}, jsonFault(path, line, gatedExample, `broken YAML: %s (quote any text that has ": " in it)`, message)
	}
	for _, doc := range file.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		converter := gatedConverter{anchors: map[string]string{}}
		value := gjson.Parse(converter.json(doc.Body))
		if converter.aliased > gatedMaxYAML {
			return jsonObject{}, jsonFault(path, firstLine, gatedExample, "its aliases come to over 1 MB: spell them out")
		}
		if !value.IsObject() && value.Type != gjson.Null {
			return jsonObject{}, jsonFault(path, firstLine, gatedExample, "the YAML must be lines of key: value")
		}
		return jsonObjectOf(value), nil
	}
	return jsonObject{}, nil
}

type gatedConverter struct {
	anchors map[string]string
	aliased int
}

func (c *gatedConverter) json(node ast.Node) string {
	switch n := node.(type) {
	case nil, *ast.NullNode:
		return "null"
	case *ast.MappingValueNode:
		return c.mapping([]*ast.MappingValueNode{n})
	case *ast.MappingNode:
		return c.mapping(n.Values)
	case *ast.SequenceNode:
		items := make([]string, len(n.Values))
		for i, item := range n.Values {
			items[i] = c.json(item)
		}
		return jsonList(items)
	case *ast.TagNode:
		return c.json(n.Value)
	case *ast.AnchorNode:
		value := c.json(n.Value)
		c.anchors[n.Name.GetToken().Value] = value
		return value
	case *ast.AliasNode:
		value, known := c.anchors[n.Value.GetToken().Value]
		if c.aliased += len(value); c.aliased > gatedMaxYAML {
			return "null"
		} else if known {
			return value
		}
		// An unquoted glob, most likely.
		return jsonQuote("*" + n.Value.GetToken().Value)
	case *ast.LiteralNode:
		return jsonQuote(n.Value.Value)
	case *ast.StringNode:
		return jsonQuote(n.Value)
	}
	return jsonQuote(node.GetToken().Value)
}

func (c *gatedConverter) mapping(pairs []*ast.MappingValueNode) string {
	var merged, members []string
	for _, pair := range pairs {
		value := c.json(pair.Value)
		if !pair.Key.IsMergeKey() {
			members = append(members, jsonQuote(pair.Key.GetToken().Value)+":"+value)
		} else if strings.HasPrefix(value, `{"`) {
			merged = append(merged, value[1:len(value)-1])
		}
	}
	return "{" + strings.Join(append(merged, members...), ",") + "}"
}
