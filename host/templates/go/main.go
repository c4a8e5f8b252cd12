// A turnbox plugin. `go doc -all turnbox` shows everything that the host offers.
package main

import (
	"strings"

	"turnbox"
)

func init() {
	turnbox.Register(turnbox.Plugin{
		Name:     "my-plugin",
		Version:  "0.1.0",
		Requests: turnbox.Requests{Capabilities: []string{"read"}},
		Tools: []turnbox.Tool{
			turnbox.NewTool("my_plugin_count", "Counts the words in a text file.", count),
		},
	})
}

type input struct {
	Path string `json:"path" description:"The file, relative to the workspace."`
}

type output struct {
	Words int `json:"words"`
}

func count(given input) (output, error) {
	text, err := turnbox.ReadText(given.Path)
	return output{Words: len(strings.Fields(text))}, err
}

func main() {}
