package rest

import (
	"net/http"
	"strings"
	"time"
)

// Cookie returns one that scripts cannot read and other sites cannot send. A negative lifetime deletes it.
func Cookie(r *http.Request, name, value string, lifetime time.Duration) *http.Cookie {
	return &http.Cookie{
		Name: name, Value: value, Path: "/", MaxAge: int(lifetime.Seconds()), HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://"), // TLS may end at a proxy
	}
}
