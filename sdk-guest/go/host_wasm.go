// The functions of the world `plugin`, in the folder wit.

package turnbox

import (
	"encoding/json"
	"runtime/debug"
	"slices"
)

//go:wasmexport turnbox:host/tools@1.1.0#describe
func describe() uint32 {
	tools := lendList(registered.Tools, func(tool Tool) words {
		input, _ := json.Marshal(schemaOf(tool.input))
		output, _ := json.Marshal(schemaOf(tool.output))
		return slices.Concat(lendText(tool.name), lendText(tool.description), lend(input), words{1}, lend(output))
	})
	return lendValue(lendText(registered.Name), lendText(registered.Version), lendList(nil, lendText), tools)
}

//go:wasmexport turnbox:host/tools@1.1.0#requests
func requests() uint32 {
	all := append([]Tool{{requests: registered.Requests}}, registered.Tools...)
	return lendValue(lendList(all, func(tool Tool) words {
		name, own := append(words{min(uint32(len(tool.name)), 1)}, lendText(tool.name)...), tool.requests
		return slices.Concat(name, lendList(own.Capabilities, lendText), lendList(own.Hosts, lendText), lendList(own.Secrets, lendText))
	}))
}

//go:wasmexport turnbox:host/tools@1.1.0#run
func run(nameAt, nameLength, inputAt, inputLength uint32) uint32 {
	name, input := string(take(nameAt, nameLength)), take(inputAt, inputLength)
	inbox.used = 0
	debug.SetGCPercent(usualGC)
	index := slices.IndexFunc(registered.Tools, func(tool Tool) bool { return tool.name == name })
	output, failure := registered.Tools[index].call(input)
	// No goroutine that is left may free the result.
	calling.Lock()
	if failure != nil {
		return lendValue(words{1}, lendText(failure.Code), lendText(failure.Message))
	}
	return lendValue(words{0}, lend(output), words{0, 0})
}

// withText makes a call that takes one string.
func withText(text string, call func(at, length, result uint32)) (words, error) {
	return answer(func(result uint32) {
		given := lendText(text)
		call(given[0], given[1], result)
	}).result()
}

// withTwo makes one that takes a string and JSON.
func withTwo(text string, value []byte, call func(_, _, _, _, result uint32)) (words, error) {
	return answer(func(result uint32) {
		first, second := lendText(text), lend(value)
		call(first[0], first[1], second[0], second[1], result)
	}).result()
}

//go:wasmimport turnbox:host/http@1.1.0 fetch
func hostFetch(_, _, _, _, _, _, _, _, _, result uint32)

func fetch(request Request) (Response, error) {
	defer exclusively()()
	value, err := answer(func(result uint32) {
		method, url, body := lendText(request.Method), lendText(request.URL), lend(request.Body)
		headers := lendList(request.Headers, func(pair [2]string) words { return append(lendText(pair[0]), lendText(pair[1])...) })
		hostFetch(method[0], method[1], url[0], url[1], headers[0], headers[1], 1, body[0], body[1], result)
	}).result()
	if err != nil {
		return Response{}, err
	}
	response := Response{Status: int(value[0]), Body: value[5:].bytes()}
	for pair := range slices.Chunk(value[3:].texts(2), 2) {
		response.Headers = append(response.Headers, [2]string(pair))
	}
	return response, nil
}

//go:wasmimport wasi:config/store@0.2.0-rc.1 get
func hostConfig(_, _, result uint32)

func config(key string) (string, bool) {
	defer exclusively()()
	if value, err := withText(key, hostConfig); err == nil && value[0] != 0 {
		return value[1:].text(), true
	}
	return "", false
}

//go:wasmimport turnbox:host/workspace@1.1.0 read
func hostRead(_, _, result uint32)

func readText(path string) (string, error) {
	defer exclusively()()
	value, err := withText(path, hostRead)
	if err != nil {
		return "", err
	}
	return value.text(), nil
}

//go:wasmimport turnbox:host/workspace@1.1.0 glob
func hostGlob(_, _, _, _, _, _, _, result uint32)

func glob(pattern string) ([]string, error) {
	defer exclusively()()
	return textsOf(withText(pattern, func(at, length, result uint32) { hostGlob(at, length, 0, 0, 0, 0, 0, result) }))
}

func textsOf(list words, err error) ([]string, error) {
	if err != nil {
		return nil, err
	}
	return list.texts(1), nil
}

//go:wasmimport turnbox:host/actions@1.1.0 start
func hostStart(_, _, _, _, result uint32)

//go:wasmimport turnbox:host/actions@1.1.0 finish
func hostFinish(call, result uint32)

func runAction(id string, input []byte) ([]byte, error) {
	defer exclusively()()
	progress, err := withTwo(id, input, hostStart)
	if err != nil {
		return nil, err
	}
	receipt := progress[1:]
	if isUnderWay := progress[0] != 0; isUnderWay {
		receipt = answer(func(result uint32) { hostFinish(progress[1], result) })
	}
	output, err := receipt[4:].result()
	if err != nil {
		return nil, err
	}
	return output.bytes(), nil
}

//go:wasmimport turnbox:host/store@1.1.0 get
func hostGet(_, _, result uint32)

func storeGet(key string) ([]byte, error) {
	defer exclusively()()
	value, err := withText(key, hostGet)
	if err != nil || value[0] == 0 {
		return nil, err
	}
	return value[1:].bytes(), nil
}

//go:wasmimport turnbox:host/store@1.1.0 set
func hostSet(_, _, _, _, result uint32)

func storeSet(key string, value []byte) error {
	defer exclusively()()
	_, err := withTwo(key, value, hostSet)
	return err
}

//go:wasmimport turnbox:host/store@1.1.0 delete
func hostDelete(_, _, result uint32)

func storeDelete(key string) (bool, error) {
	defer exclusively()()
	value, err := withText(key, hostDelete)
	return err == nil && value[0] != 0, err
}

//go:wasmimport turnbox:host/store@1.1.0 keys
func hostKeys(_, _, result uint32)

func storeKeys(prefix string) ([]string, error) {
	defer exclusively()()
	return textsOf(withText(prefix, hostKeys))
}
