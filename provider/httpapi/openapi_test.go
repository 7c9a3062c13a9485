package httpapi

import (
	"bytes"
	"encoding/json"
	"io"
	"mime"
	"net/http"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"
	"github.com/google/go-cmp/cmp"

	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/provider/account"
)

// published is the document, made strict: a key that it does not list is a fault.
var published = sync.OnceValue(func() *openapi3.T {
	doc := testenv.Must(openapi3.NewLoader().LoadFromData(document))
	for _, schema := range doc.Components.Schemas {
		forbidOtherKeys(schema)
	}
	for _, path := range doc.Paths.Map() {
		for _, operation := range path.Operations() {
			for _, response := range operation.Responses.Map() {
				for _, media := range response.Value.Content {
					forbidOtherKeys(media.Schema)
				}
			}
		}
	}
	return doc
})

func forbidOtherKeys(schema *openapi3.SchemaRef) {
	if schema == nil {
		return
	}
	for _, property := range schema.Value.Properties {
		schema.Value.AdditionalProperties.Has = new(false)
		forbidOtherKeys(property)
	}
	forbidOtherKeys(schema.Value.Items)
}

// The router checks that the document is valid OpenAPI.
var router = sync.OnceValue(func() routers.Router { return testenv.Must(legacy.NewRouter(published())) })

func TestDocumentListsEveryRouteWithItsRole(t *testing.T) {
	router()
	documented, served := map[string]account.Role{}, map[string]account.Role{}
	for path, item := range published().Paths.Map() {
		for method, operation := range item.Operations() {
			role := signedIn
			if named, ok := operation.Extensions["x-role"].(string); ok {
				role = account.Role(named)
			} else if operation.Security != nil && len(*operation.Security) == 0 {
				role = anyone
			}
			documented[method+" "+path] = role
		}
	}
	for _, route := range new(Handler).routes() {
		served[route.pattern] = route.role
	}
	if diff := cmp.Diff(documented, served); diff != "" {
		t.Errorf("-documented +served:\n%s", diff)
	}
}

// contract is a transport that holds each answer to the document, and each request
// that the station took.
type contract struct {
	t *testing.T

	mu        sync.Mutex
	succeeded map[string]int // by operation
}

func newContract(t *testing.T) *contract { return &contract{t: t, succeeded: map[string]int{}} }

func (c *contract) count(operation string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.succeeded[operation]
}

func (c *contract) RoundTrip(request *http.Request) (*http.Response, error) {
	var sent []byte
	if request.Body != nil {
		sent = testenv.Must(io.ReadAll(request.Body))
	}
	replay := func() *http.Request {
		again := request.Clone(request.Context())
		if again.Body = http.NoBody; len(sent) > 0 {
			again.Body = io.NopCloser(bytes.NewReader(sent))
		}
		return again
	}
	response, err := http.DefaultTransport.RoundTrip(replay())
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	response.Body = io.NopCloser(bytes.NewReader(body))
	if fault := c.hold(replay(), response, body); err == nil && fault != nil {
		c.t.Errorf("%s %s: %v", request.Method, request.URL.Path, fault)
	}
	return response, err
}

func (c *contract) hold(request *http.Request, response *http.Response, body []byte) error {
	route, parameters, err := router().FindRoute(request)
	if err != nil {
		if response.StatusCode == http.StatusNotFound {
			return nil
		}
		return err
	}
	options := &openapi3filter.Options{IncludeResponseStatus: true, SkipSettingDefaults: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc}
	input := &openapi3filter.RequestValidationInput{Request: request, PathParams: parameters, Route: route, Options: options}
	if response.StatusCode < http.StatusMultipleChoices {
		if err := openapi3filter.ValidateRequest(request.Context(), input); err != nil {
			return err
		}
		c.mu.Lock()
		c.succeeded[route.Operation.OperationID]++
		c.mu.Unlock()
	}
	if kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); kind == "application/x-ndjson" {
		return holdLines(route.Operation.Responses.Status(response.StatusCode).Value.Content[kind].Schema.Value, body)
	}
	output := &openapi3filter.ResponseValidationInput{RequestValidationInput: input, Status: response.StatusCode, Header: response.Header, Options: options}
	return openapi3filter.ValidateResponse(request.Context(), output.SetBodyBytes(body))
}

func holdLines(schema *openapi3.Schema, body []byte) error {
	for line := range bytes.Lines(body) {
		var value map[string]any
		if err := json.Unmarshal(line, &value); err != nil {
			return err
		}
		if err := schema.VisitJSON(value); err != nil {
			return err
		}
	}
	return nil
}
