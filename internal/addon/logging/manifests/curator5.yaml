client:
  hosts: ["${ES_HOST}"]
  port: ${ES_PORT}
  timeout: ${CURATOR_TIMEOUT}
  master_only: false
  use_ssl: true
  ssl_no_validate: false
  certificate: ${ES_CA}
  client_cert: ${ES_CLIENT_CERT}
  client_key: ${ES_CLIENT_KEY}
logging:
  loglevel: ${CURATOR_LOG_LEVEL}
  logformat: default
  blacklist: [elasticsearch, urllib3]
