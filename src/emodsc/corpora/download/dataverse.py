"""Reading Dataverse's list of a data set's files."""

from pydantic import AliasPath, BaseModel, Field, ValidationError

from emodsc.corpora.download.http import DownloadFailed


class DataFile(BaseModel):
    name: str = Field(validation_alias="label", pattern=r"^[^/\\:\x00]+$")
    id: int = Field(validation_alias=AliasPath("dataFile", "id"))
    md5: str = Field(validation_alias=AliasPath("dataFile", "md5"))


class _DataSet(BaseModel):
    files: list[DataFile] = Field(validation_alias=AliasPath("data", "latestVersion", "files"))


def listed_files(answer: bytes) -> list[DataFile]:
    try:
        return _DataSet.model_validate_json(answer).files
    except ValidationError:
        raise DownloadFailed("its list of files lacks plain names, ids or MD5s.") from None
