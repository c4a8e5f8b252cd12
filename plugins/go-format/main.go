// A turnbox plugin that checks and formats Go source as gofmt does, on a machine that has no Go.
package main

import (
	"bytes"
	"cmp"
	"errors"
	"go/format"
	"go/scanner"
	"os"

	"turnbox"
)

func init() {
	turnbox.Register(turnbox.Plugin{
		Name:     "go-format",
		Version:  "0.1.0",
		Requests: turnbox.Requests{Capabilities: []string{"read"}},
		Tools: []turnbox.Tool{
			turnbox.NewTool("go_check", "Lists the Go files that do not parse, or are not as gofmt would have them.", check),
			turnbox.NewTool("go_format", "Formats Go files as gofmt does. One that does not parse is left as it is.", rewrite).
				Requesting(turnbox.Requests{Capabilities: []string{"write"}}),
		},
	})
}

type input struct {
	Glob string `json:"glob,omitempty" description:"The files; by default **/*.go. Each takes a call to read, and one to change."`
}

type fault struct {
	Path    string `json:"path"`
	Line    int    `json:"line"`
	Message string `json:"message"`
}

type report struct {
	Checked     int      `json:"checked"`
	Unformatted []string `json:"unformatted" description:"Those that gofmt changes."`
	Faults      []fault  `json:"faults" description:"The first syntax error of each file that has any."`
}

// survey gives the formatted text of each file in the report's Unformatted too.
func survey(given input) (report, [][]byte, error) {
	paths, err := turnbox.Glob(cmp.Or(given.Glob, "**/*.go"))
	if err != nil {
		return report{}, nil, err
	}
	found, texts := report{Checked: len(paths), Unformatted: []string{}, Faults: []fault{}}, [][]byte{}
	for _, path := range paths {
		source, err := os.ReadFile(path)
		if err != nil {
			return report{}, nil, err
		}
		formatted, err := format.Source(source)
		var syntax scanner.ErrorList
		switch {
		case errors.As(err, &syntax):
			found.Faults = append(found.Faults, fault{path, syntax[0].Pos.Line, syntax[0].Msg})
		case err != nil:
			return report{}, nil, err
		case !bytes.Equal(source, formatted):
			found.Unformatted, texts = append(found.Unformatted, path), append(texts, formatted)
		}
	}
	return found, texts, nil
}

func check(given input) (report, error) {
	found, _, err := survey(given)
	return found, err
}

func rewrite(given input) (report, error) {
	found, texts, err := survey(given)
	for index := 0; err == nil && index < len(texts); index++ {
		err = os.WriteFile(found.Unformatted[index], texts[index], 0o644)
	}
	return found, err
}

func main() {}
