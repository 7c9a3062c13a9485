package daemon

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"

	"github.com/oddci/oddci/provider/httpapi"
	"github.com/oddci/oddci/provider/join"
	"github.com/oddci/oddci/station"
)

const (
	// webSocketPath leads to NATS, so that a page or a cell needs no second address.
	webSocketPath = "/nats"
	// A NATS server adds leafPath when it connects as a leaf.
	leafPath = "/leafnode"
)

// handler returns what a station serves over HTTP while it is on air.
func (d *daemon) handler(ctx context.Context, s *station.Station) (http.Handler, error) {
	mux := http.NewServeMux()
	api := httpapi.New(ctx, httpapi.Config{
		Provider: s.Provider, Accounts: s.Accounts, Tenants: s.Tenants, Gate: s.Gate, Disk: s.Disk,
		MaxUpload: d.MaxUpload, Log: d.Station.Log,
	})
	for _, path := range []string{"/api/", "/healthz", "/metrics"} {
		mux.Handle(path, api)
	}
	if address := cmp.Or(s.WebSocket, d.Network.NATSWebSocket); address != "" {
		proxy, err := d.webSocketProxy(address)
		if err != nil {
			return nil, err
		}
		mux.Handle("GET "+webSocketPath, proxy)
		mux.Handle("GET "+webSocketPath+leafPath, proxy)
	}
	join.Register(mux, join.Config{
		Policy: d.Join, PassLifetime: d.PassLifetime, Link: d.link, Trust: s.Trust, Air: s.Controller, Gate: s.Gate, Caller: api.Caller,
		Televisions: d.televisions(s),
	})
	return mux, nil
}

func (d *daemon) webSocketProxy(address string) (http.Handler, error) {
	target, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	target.Scheme = strings.Replace(target.Scheme, "ws", "http", 1)
	return &httputil.ReverseProxy{
		Transport: &http.Transport{TLSClientConfig: d.plan.natsTLS, DisableKeepAlives: true},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL, r.Out.Host = new(*target), ""
			r.Out.URL.Path += strings.TrimPrefix(r.In.URL.Path, webSocketPath)
			r.Out.Header.Del("Cookie")
			r.Out.Header.Del("Authorization")
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			httpapi.Unavailable(w, "NATS does not answer", reopenAfter)
		},
	}, nil
}
