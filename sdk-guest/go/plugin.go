// Package turnbox makes a turnbox plugin of typed Go functions, whose JSON Schemas are derived.
//
// The package os reaches the workspace, which is the current folder. Outside WebAssembly the host is
// a stand-in, so a tool is tested like any function.
package turnbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"runtime/debug"
)

// Requests are what a plugin, or one of its tools, asks for.
type Requests struct {
	// Capabilities are of read, write, actions, web and shell.
	Capabilities []string
	// Hosts are where it sends requests, such as "GET api.example.com".
	Hosts []string
	// Secrets are the names of those that it sends there.
	Secrets []string
}

// Plugin is what [Register] is given.
type Plugin struct {
	Name, Version string
	// Requests are those of all its tools.
	Requests Requests
	Tools    []Tool
}

// Tool is made by [NewTool].
type Tool struct {
	name, description string
	input, output     reflect.Type
	requests          Requests
	run               func(input []byte) (any, error)
}

var registered Plugin

// Register declares the plugin. Call it from init, since main is never run.
func Register(plugin Plugin) { registered = plugin }

// NewTool makes a function a tool. Its input is a struct, whose fields are described by the tag
// `description`. A pointer, or a field with omitempty or omitzero, may be left out.
func NewTool[I, O any](name, description string, run func(I) (O, error)) Tool {
	return Tool{
		name: name, description: description, input: reflect.TypeFor[I](), output: reflect.TypeFor[O](),
		run: func(text []byte) (any, error) {
			var input I
			if err := json.Unmarshal(text, &input); err != nil {
				return nil, Fail("bad_request", "The input is wrong: %v.", err)
			}
			return run(input)
		},
	}
}

// Requesting gives the tool with requests that only it has.
func (tool Tool) Requesting(requests Requests) Tool {
	tool.requests = requests
	return tool
}

// Error is a failure of the host's, or a tool's own.
type Error struct{ Code, Message string }

func (err *Error) Error() string { return err.Code + ": " + err.Message }

// Fail gives what a tool returns to fail with a code such as bad_request or not_found.
func Fail(code, format string, arguments ...any) error {
	return &Error{code, fmt.Sprintf(format, arguments...)}
}

// Picture is shown to the model, anywhere in a tool's output.
type Picture struct {
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

// call runs a tool, from JSON to JSON.
func (tool Tool) call(input []byte) (text []byte, failure *Error) {
	defer func() {
		if cause := recover(); cause != nil {
			failure = &Error{"plugin_error", fmt.Sprintf("panic: %v\n%s", cause, debug.Stack())}
		}
	}()
	output, err := tool.run(input)
	if err == nil {
		text, err = json.Marshal(output)
	}
	switch {
	case err == nil || errors.As(err, &failure):
		return text, failure
	case errors.Is(err, fs.ErrNotExist):
		return nil, &Error{"not_found", err.Error()}
	default:
		return nil, &Error{"plugin_error", err.Error()}
	}
}
