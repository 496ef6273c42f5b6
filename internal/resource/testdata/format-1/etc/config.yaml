servingInfo:
  maxRequestsInFlight: 500
  requestTimeoutSeconds: 60
