<!-- To the container's own output, for `compose logs`. A worker's standard output goes only to its supervisor. -->
<Configuration>
  <Appenders>
    <File name="container" fileName="/proc/1/fd/1">
      <PatternLayout pattern="%d %p %c{1} %m%n"/>
    </File>
  </Appenders>
  <Loggers>
    <Logger name="org.apache.storm.logging.ThriftAccessLogger" level="warn"/>
    <Root level="info"><AppenderRef ref="container"/></Root>
  </Loggers>
</Configuration>
