// Package web has net/http's default client send its requests through the host. Import it for that effect.
// It is apart since net/http makes a plugin much larger.
package web

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"turnbox"
)

// Transport is for a client of your own.
type Transport struct{}

func init() { http.DefaultTransport = Transport{} }

// ended looks at the clock, since no timer fires while the host is waited for.
func ended(of context.Context) error {
	if deadline, has := of.Deadline(); has && time.Now().After(deadline) {
		return context.DeadlineExceeded
	}
	return of.Err()
}

// RoundTrip makes one request. The host follows its redirects.
func (Transport) RoundTrip(given *http.Request) (*http.Response, error) {
	request := turnbox.Request{Method: given.Method, URL: given.URL.String()}
	for name, values := range given.Header {
		for _, value := range values {
			request.Headers = append(request.Headers, [2]string{name, value})
		}
	}
	var err error
	if given.Body != nil {
		defer given.Body.Close()
		if request.Body, err = io.ReadAll(given.Body); err != nil {
			return nil, err
		}
	}
	if err := ended(given.Context()); err != nil {
		return nil, err
	}
	answer, err := turnbox.Fetch(request)
	if err = cmp.Or(err, ended(given.Context())); err != nil {
		return nil, err
	}
	response := &http.Response{
		Status:        fmt.Sprint(answer.Status, " ", http.StatusText(answer.Status)),
		StatusCode:    answer.Status,
		Header:        http.Header{},
		Body:          io.NopCloser(bytes.NewReader(answer.Body)),
		ContentLength: int64(len(answer.Body)),
		Request:       given,
	}
	for _, pair := range answer.Headers {
		response.Header.Add(pair[0], pair[1])
	}
	return response, nil
}
