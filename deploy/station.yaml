# Settings for oddci serve --config. Each key is one of its flags.
to:
  - udp://239.1.1.1:1234
bitrate: 1M
listen: 0.0.0.0:8443
nats-listen: 0.0.0.0:4222
advertise: station.example.org:4222
tls-cert: /etc/oddci/cert.pem
tls-key: /etc/oddci/key.pem
