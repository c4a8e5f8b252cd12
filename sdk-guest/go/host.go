package turnbox

import "encoding/json"

// Request is what [Fetch] sends. In a header's value, the host fills in {{secret:NAME}}.
type Request struct {
	Method, URL string
	Headers     [][2]string
	Body        []byte
}

// Response is what came back. No status is an error, and its headers' names are in lower case.
type Response struct {
	Status  int
	Headers [][2]string
	Body    []byte
}

// Fetch makes a request to a host that the plugin has requested, and follows any redirects.
// To have net/http do that, import turnbox/web.
func Fetch(request Request) (Response, error) { return fetch(request) }

// Config gives one of the operator's settings for this plugin, and whether it is set.
func Config(key string) (string, bool) { return config(key) }

// ReadText reads a file of UTF-8, or of UTF-16 with a byte order mark.
func ReadText(path string) (string, error) { return readText(path) }

// Glob finds files for one call, where a walk takes one for each folder. It passes over dependency folders.
func Glob(pattern string) ([]string, error) { return glob(pattern) }

// RunAction runs a built-in tool or an embedder's Action, and decodes its output.
func RunAction(id string, input, output any) error {
	text, err := json.Marshal(input)
	if err == nil {
		text, err = runAction(id, text)
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(text, output)
}

// StoreGet decodes what the plugin has stored for this agent under a key, and says whether there is any.
func StoreGet(key string, value any) (bool, error) {
	text, err := storeGet(key)
	if text == nil {
		return false, err
	}
	return true, json.Unmarshal(text, value)
}

// StoreSet stores a value, as JSON.
func StoreSet(key string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return storeSet(key, text)
}

// StoreDelete deletes a key, and says whether it was there.
func StoreDelete(key string) (bool, error) { return storeDelete(key) }

// StoreKeys lists the keys that start with a prefix, in order.
func StoreKeys(prefix string) ([]string, error) { return storeKeys(prefix) }
