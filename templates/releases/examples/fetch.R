auth <- c(Authorization = paste("Bearer", Sys.getenv("CMWEB_TOKEN")))
releases <- jsonlite::fromJSON(url("{{ site }}/api/releases", headers = auth))$items
archive <- tempfile(fileext = ".zip")
download.file(releases$download_url[1], archive, mode = "wb", headers = auth)
name <- grep("^synthetic.*csv$", unzip(archive, list = TRUE)$Name, value = TRUE)[1]
# As text, so that codes such as 007 and NA stay as they are written.
data <- read.csv(unzip(archive, name, exdir = tempdir()), colClasses = "character",
                 na.strings = NULL, check.names = FALSE, encoding = "UTF-8")
print(dim(data))
