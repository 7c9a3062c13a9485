package srt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"

	gosrt "github.com/datarhei/gosrt"
)

type listener struct {
	address
	socket   gosrt.Listener
	busy     atomic.Bool
	accepted chan *connection // holds at most the one that made it busy
	rejected chan error
}

func listen(a address) (*listener, error) {
	// The library would share a port that is in use, and get only some of its datagrams.
	trial, err := net.ListenPacket("udp", a.hostPort)
	if err != nil {
		return nil, err
	}
	trial.Close()
	socket, err := gosrt.Listen("srt", a.hostPort, a.config)
	if err != nil {
		return nil, err
	}
	l := &listener{address: a, socket: socket, accepted: make(chan *connection, 1), rejected: make(chan error, 1)}
	go l.serve()
	return l, nil
}

func (l *listener) serve() {
	reported := "" // a caller that keeps trying is reported once
	for {
		request, err := l.socket.Accept2()
		if err != nil {
			return
		}
		if l.busy.Load() {
			request.Reject(gosrt.REJ_BACKLOG)
			continue
		}
		conn, err := l.accept(request)
		if err == nil {
			reported = ""
			l.busy.Store(true)
			l.accepted <- &connection{Conn: conn, onClose: func() { l.busy.Store(false) }}
			continue
		}
		if err.Error() != reported && len(l.rejected) == 0 {
			reported = err.Error()
			l.rejected <- fmt.Errorf("a caller at %v was turned away: %w", request.RemoteAddr(), err)
		}
	}
}

func (l *listener) accept(request gosrt.ConnRequest) (gosrt.Conn, error) {
	passphrase := l.config.Passphrase
	switch {
	case request.IsEncrypted() != (passphrase != ""):
		request.Reject(gosrt.REJ_UNSECURE)
		return nil, errors.New("only one side has a passphrase")
	case passphrase != "" && request.SetPassphrase(passphrase) != nil:
		request.Reject(gosrt.REJ_BADSECRET)
		return nil, errors.New("the passphrases differ")
	case l.config.StreamId != "" && request.StreamId() != l.config.StreamId:
		request.Reject(gosrt.REJ_PEER)
		return nil, errors.New("the stream ids differ")
	}
	return request.Accept()
}

func (l *listener) Connect(ctx context.Context) (io.ReadWriteCloser, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case err := <-l.rejected:
		return nil, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *listener) Close() error {
	l.socket.Close()
	return nil
}
