//go:build !wasm

package turnbox

import (
	"maps"
	"os"
	"slices"
	"strings"
)

// StandIn is the host in a test, whose workspace is the current folder. It checks no request.
var StandIn = struct {
	Config map[string]string
	// Store has JSON.
	Store map[string][]byte
	// Respond answers HTTP requests.
	Respond func(Request) (Response, error)
}{Config: map[string]string{}, Store: map[string][]byte{}}

var errNeedsHost = Fail("unsupported_capability", "This needs a real host. Test it with `turnbox plugin test`.")

func fetch(request Request) (Response, error) {
	if StandIn.Respond == nil {
		return Response{}, errNeedsHost
	}
	return StandIn.Respond(request)
}

func config(key string) (string, bool) {
	value, isSet := StandIn.Config[key]
	return value, isSet
}

func readText(path string) (string, error) {
	text, err := os.ReadFile(path)
	return strings.TrimPrefix(string(text), "\ufeff"), err
}

func glob(string) ([]string, error) { return nil, errNeedsHost }

func runAction(string, []byte) ([]byte, error) { return nil, errNeedsHost }

func storeGet(key string) ([]byte, error) { return StandIn.Store[key], nil }

func storeSet(key string, value []byte) error {
	StandIn.Store[key] = value
	return nil
}

func storeDelete(key string) (bool, error) {
	_, had := StandIn.Store[key]
	delete(StandIn.Store, key)
	return had, nil
}

func storeKeys(prefix string) ([]string, error) {
	isOther := func(key string) bool { return !strings.HasPrefix(key, prefix) }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(StandIn.Store)), isOther), nil
}
