package rest

import (
	"net/http"
	"net/netip"
)

// Peer is who a request's attempts are counted for. One IPv6 subscriber has a whole /64.
func Peer(r *http.Request) string {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil {
		return r.RemoteAddr
	}
	if address := peer.Addr().Unmap(); address.Is4() {
		return address.String()
	}
	return netip.PrefixFrom(peer.Addr(), 64).Masked().String()
}
