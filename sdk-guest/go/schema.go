package turnbox

import (
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

type schema = map[string]any

// schemaOf describes a type as encoding/json writes it. Within itself, a type may be anything.
func schemaOf(of reflect.Type, within ...reflect.Type) schema {
	has := reflect.PointerTo(of).Implements
	switch {
	case has(reflect.TypeFor[encoding.TextMarshaler]()):
		return schema{"type": "string"}
	case has(reflect.TypeFor[json.Marshaler]()) || slices.Contains(within, of):
		return schema{}
	}
	within = append(within, of)
	switch kind := of.Kind(); {
	case kind == reflect.Bool:
		return schema{"type": "boolean"}
	case kind >= reflect.Int && kind <= reflect.Int64:
		return schema{"type": "integer"}
	case kind >= reflect.Uint && kind <= reflect.Uintptr:
		return schema{"type": "integer", "minimum": 0}
	case kind == reflect.Float32 || kind == reflect.Float64:
		return schema{"type": "number"}
	case kind == reflect.String:
		return schema{"type": "string"}
	case kind == reflect.Slice && of.Elem().Kind() == reflect.Uint8:
		return schema{"type": "string", "contentEncoding": "base64"}
	case kind == reflect.Slice || kind == reflect.Array:
		return schema{"type": "array", "items": schemaOf(of.Elem(), within...)}
	case kind == reflect.Map:
		return schema{"type": "object", "additionalProperties": schemaOf(of.Elem(), within...)}
	case kind == reflect.Pointer:
		return schema{"anyOf": []schema{schemaOf(of.Elem(), within...), {"type": "null"}}}
	case kind == reflect.Struct:
		return structSchema(of, within)
	}
	return schema{}
}

func structSchema(of reflect.Type, within []reflect.Type) schema {
	properties, required := schema{}, []string{}
	for _, field := range reflect.VisibleFields(of) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if !field.IsExported() || name == "-" || (field.Anonymous && name == "") {
			continue
		}
		if name == "" {
			name = field.Name
		}
		own := schemaOf(field.Type, within...)
		if description := field.Tag.Get("description"); description != "" {
			own["description"] = description
		}
		properties[name] = own
		if field.Type.Kind() != reflect.Pointer && !strings.Contains(options, "omit") {
			required = append(required, name)
		}
	}
	return schema{"type": "object", "properties": properties, "required": required, "additionalProperties": false}
}
