// The same tools as in each other language here.
package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"runtime"

	"turnbox"
	_ "turnbox/web"
)

func init() {
	turnbox.Register(turnbox.Plugin{
		Name:     "my-words",
		Version:  "0.1.0",
		Requests: turnbox.Requests{Capabilities: []string{"read"}},
		Tools: []turnbox.Tool{
			turnbox.NewTool("fetch", "Fetches.", fetch).Requesting(turnbox.Requests{Hosts: []string{"GET {{config:url}}"}, Secrets: []string{"key"}}),
			turnbox.NewTool("count", "Counts.", count),
			turnbox.NewTool("copy", "Copies.", copyFile).Requesting(turnbox.Requests{Capabilities: []string{"write"}}),
			turnbox.NewTool("command", "Runs a command.", command).Requesting(turnbox.Requests{Capabilities: []string{"shell"}}),
			turnbox.NewTool("crash", "Crashes.", crash),
		},
	})
}

type input struct {
	Text string `json:"text"`
}

func fetch(given input) ([]any, error) {
	request, _ := http.NewRequest("GET", given.Text, nil)
	request.Header.Set("X-Key", "{{secret:key}}")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	runtime.GC()
	var body struct{ Name string }
	err = json.NewDecoder(response.Body).Decode(&body)
	return []any{response.StatusCode, body.Name}, err
}

func count(struct{}) ([]any, error) {
	var calls int
	if _, err := turnbox.StoreGet("count", &calls); err != nil {
		return nil, err
	}
	if keys, _ := turnbox.StoreKeys("co"); len(keys) != min(calls, 1) {
		panic(keys)
	}
	if had, _ := turnbox.StoreDelete("count"); had != (calls > 0) {
		panic(had)
	}
	fmt.Println("counted", calls+1)
	greeting, _ := turnbox.Config("greeting")
	return []any{calls + 1, greeting}, turnbox.StoreSet("count", calls+1)
}

func copyFile(given input) (turnbox.Picture, error) {
	bytes, err := os.ReadFile(given.Text)
	if err == nil {
		err = os.WriteFile("copy", bytes, 0o644)
	}
	return turnbox.Picture{MediaType: "image/png", Data: bytes}, err
}

func command(given input) (string, error) {
	var ran struct{ Stdout string }
	err := turnbox.RunAction("exec", map[string]string{"command": given.Text}, &ran)
	return ran.Stdout, err
}

func crash(struct{}) (any, error) { panic("gave up") }

func main() {}
