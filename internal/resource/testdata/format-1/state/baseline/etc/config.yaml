servingInfo:
  maxRequestsInFlight: 500
  requestTimeoutSeconds: 3600
