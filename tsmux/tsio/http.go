package tsio

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/icholy/digest"
)

const (
	// A server has this long to tune and answer, and may then be silent for as long.
	httpPatience = 15 * time.Second
	maxRequests  = 8 // redirections and requests for a password, in one attempt
	maxHeader    = 64 << 10
)

// httpSource fetches a stream by GET. It makes its own connections, because
// http.Transport would add much to the size of a box's agent.
type httpSource struct {
	url      *url.URL
	follower *pidFollower // set if the server is asked for PIDs
	offset   int64        // of a file whose download broke off
}

func newHTTPSource(address string, applicationType uint16) (*httpSource, error) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" {
		// The parser's own error quotes the password.
		return nil, errors.New("want http://[USER:PASSWORD@]HOST[:PORT]/PATH, with signs such as / ? # % in a password written as %2F %3F %23 %25")
	}
	s := &httpSource{url: u}
	query := u.Query()
	satIP, tvheadend := query.Has("freq") && query.Has("msys"), strings.Contains(u.Path, "/stream/mux/")
	switch {
	case query.Has("pids"):
	case applicationType != 0 && (satIP || tvheadend):
		s.follower = newPIDFollower(applicationType)
	case satIP:
		u.RawQuery += "&pids=all"
	}
	return s, nil
}

func (s *httpSource) connect(ctx context.Context) (io.ReadCloser, error) {
	target := *s.url
	if s.follower != nil {
		target.RawQuery = strings.TrimPrefix(target.RawQuery+"&pids="+s.follower.list(), "&")
	}
	stream, err := s.get(ctx, &target)
	if err != nil {
		return nil, err
	}
	if err := checkResponse(stream.response); err != nil {
		stream.Close()
		return nil, err
	}
	if stream.response.StatusCode != http.StatusPartialContent {
		s.offset = 0
	}
	return stream, nil
}

// get follows redirections, and gives the password to the address's own server if that asks for it.
func (s *httpSource) get(ctx context.Context, target *url.URL) (*httpStream, error) {
	authorization := ""
	for range maxRequests {
		stream, err := s.request(ctx, target, authorization)
		if err != nil {
			return nil, err
		}
		response := stream.response
		ownServer := target.Host == s.url.Host && target.Scheme == s.url.Scheme
		switch location, err := response.Location(); {
		case response.StatusCode/100 == 3 && err == nil && isHTTP(location.String()):
			target, authorization = location, ""
		case response.StatusCode == http.StatusUnauthorized && authorization == "" && s.url.User != nil && ownServer:
			authorization = authorize(response, s.url.User)
		default:
			return stream, nil
		}
		stream.Close()
	}
	return nil, RefusedError{errors.New("the server redirects without end: check the address")}
}

// authorize answers a Digest challenge, which is Tvheadend's default, or else a Basic one.
func authorize(challenge *http.Response, user *url.Userinfo) string {
	request := challenge.Request
	password, _ := user.Password()
	if asked, err := digest.FindChallenge(challenge.Header); err == nil {
		options := digest.Options{Method: http.MethodGet, URI: request.URL.RequestURI(), Count: 1, Username: user.Username(), Password: password}
		if answer, err := digest.Digest(asked, options); err == nil {
			return answer.String()
		}
	}
	request.SetBasicAuth(user.Username(), password)
	return request.Header.Get("Authorization")
}

func (s *httpSource) request(ctx context.Context, target *url.URL, authorization string) (*httpStream, error) {
	request := &http.Request{Method: http.MethodGet, URL: target, Close: true, Header: http.Header{"User-Agent": {"oddci"}}}
	if authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	if s.offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", s.offset))
	}
	conn, err := dialHTTP(ctx, target)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	stream, limited := &httpStream{source: s, Conn: conn}, &io.LimitedReader{R: conn, N: maxHeader}
	err = errors.Join(conn.SetDeadline(time.Now().Add(httpPatience)), request.Write(conn))
	if err == nil {
		stream.response, err = http.ReadResponse(bufio.NewReader(limited), request)
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("no HTTP answer: %w", err)
	}
	limited.N = 1 << 62
	return stream, nil
}

func dialHTTP(ctx context.Context, target *url.URL) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: httpPatience}
	if target.Scheme == "http" {
		return dialer.DialContext(ctx, "tcp", net.JoinHostPort(target.Hostname(), cmp.Or(target.Port(), "80")))
	}
	conn, err := (&tls.Dialer{NetDialer: dialer}).DialContext(ctx, "tcp", net.JoinHostPort(target.Hostname(), cmp.Or(target.Port(), "443")))
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, RefusedError{fmt.Errorf("%w: to trust a private authority, name its certificate in SSL_CERT_FILE", err)}
	}
	return conn, err
}

func checkResponse(response *http.Response) error {
	code, kind := response.StatusCode, strings.ToLower(response.Header.Get("Content-Type"))
	answer := fmt.Sprintf("the server answers %d %s", code, http.StatusText(code))
	switch {
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return RefusedError{errors.New(answer + ": check the user and password, as in http://USER:PASSWORD@HOST/")}
	case code == http.StatusServiceUnavailable:
		return errors.New(answer + ", as it does when all its tuners are busy")
	case code/100 == 5 || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout:
		return errors.New(answer)
	case code/100 != 2:
		return RefusedError{errors.New(answer + ": check the address")}
	case strings.HasPrefix(kind, "text/html") || strings.Contains(kind, "mpegurl"):
		return RefusedError{errors.New("this is a web page or a playlist: give the address of the transport stream itself")}
	}
	return nil
}

// httpStream is the body of one response.
type httpStream struct {
	net.Conn
	source   *httpSource
	response *http.Response
}

func (s *httpStream) Read(b []byte) (int, error) {
	follower := s.source.follower
	if follower != nil && follower.update(time.Now()) {
		// HTTP has no way to change the PIDs of a running stream.
		return 0, errReconnect
	}
	if err := s.SetReadDeadline(time.Now().Add(httpPatience)); err != nil {
		return 0, err
	}
	n, err := s.response.Body.Read(b)
	isFile := s.response.ContentLength > 0 && follower == nil
	if isFile {
		s.source.offset += int64(n)
	} else if follower != nil {
		follower.feed(b[:n])
	}
	switch {
	case errors.Is(err, io.EOF) && isFile:
		err = errFinished
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = fmt.Errorf("the server has sent nothing for %v", httpPatience)
	}
	return n, err
}
