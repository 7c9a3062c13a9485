package broadcastcmd

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"io/fs"
	stdlog "log"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"golang.org/x/net/netutil"

	"github.com/oddci/oddci/carousel/playout"
	"github.com/oddci/oddci/carousel/playout/api"
	"github.com/oddci/oddci/carousel/playout/planfile"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/internal/textfile"
)

const (
	apiTokenFile   = "api.token"
	minTokenLength = 16
	// The stream and its state must never run out of file descriptors.
	maxConnections = 512
)

// apiServer is where oddci playout serves its API.
type apiServer struct {
	listen, tokenFile, certFile, keyFile string
	insecure                             bool
}

func (s *apiServer) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&s.listen, "listen", "", "serve the API, the metrics and a status page at `HOST:PORT`; port 0 is any free one")
	flags.StringVar(&s.tokenFile, "token-file", "", "read the API's token from `FILE` (default: "+apiTokenFile+" in STATE, made at the first start)")
	flags.StringVar(&s.certFile, "tls-cert", "", "serve HTTPS with this PEM certificate chain `FILE`")
	flags.StringVar(&s.keyFile, "tls-key", "", "the `FILE` of its key")
	flags.BoolVar(&s.insecure, "insecure", false, "allow plain HTTP off loopback, where anyone on the path reads the token")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
}

func (s *apiServer) start(ctx context.Context, keeper *planfile.Keeper, log zerolog.Logger) (stop func(), err error) {
	if s.listen == "" {
		return func() {}, nil
	}
	token, err := s.token(keeper.StateDir())
	if err != nil {
		return nil, cliutil.Usagef("the API's token: %w", err)
	}
	listener, scheme, err := s.open()
	if err != nil {
		return nil, cliutil.Usagef("--listen: %w", err)
	}
	server := &http.Server{
		Handler: api.New(ctx, keeper, token), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: stdlog.New(log.Level(zerolog.Disabled), "", 0),
	}
	go func() { _ = server.Serve(listener) }() // it ends when it is shut down
	log.Info().Msgf("the API and the status page are at %s://%s, with the token in %s", scheme, listener.Addr(), s.tokenFile)
	return func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			server.Close()
		}
	}, nil
}

func (s *apiServer) open() (_ net.Listener, scheme string, _ error) {
	address, err := net.ResolveTCPAddr("tcp", s.listen)
	if err != nil {
		return nil, "", err
	}
	var config *tls.Config
	if s.certFile != "" {
		pair, err := tls.LoadX509KeyPair(s.certFile, s.keyFile)
		if err != nil {
			return nil, "", err
		}
		config = &tls.Config{Certificates: []tls.Certificate{pair}}
	} else if !address.IP.IsLoopback() && !s.insecure {
		return nil, "", errors.New("off loopback the token would travel in plain text: give --tls-cert and --tls-key, or --insecure")
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, "", err
	}
	if config == nil {
		return netutil.LimitListener(listener, maxConnections), "http", nil
	}
	return tls.NewListener(netutil.LimitListener(listener, maxConnections), config), "https", nil
}

func (s *apiServer) token(stateDir string) (string, error) {
	if s.tokenFile == "" && stateDir == "" {
		return "", errors.New("there is no place for it: give --dir or --token-file")
	}
	named := s.tokenFile != ""
	s.tokenFile = cmp.Or(s.tokenFile, filepath.Join(stateDir, apiTokenFile))
	text, err := textfile.ReadFile(s.tokenFile)
	if errors.Is(err, fs.ErrNotExist) && !named {
		text = []byte(rand.Text() + "\n")
		err = playout.WriteDurably(s.tokenFile, text)
	}
	token := strings.TrimSpace(string(text))
	if err == nil && (len(token) < minTokenLength || len(strings.Fields(token)) != 1) {
		return "", cliutil.Usagef("%s must hold one word of at least %d characters", s.tokenFile, minTokenLength)
	}
	return token, err
}
